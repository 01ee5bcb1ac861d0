package watch

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

// watched is a source with the directories "a", "a/b" and "mark", after its first round.
type watched struct {
	*Lookout
	t         *testing.T
	selection walk.Options
}

func newWatched(t *testing.T, selection walk.Options) *watched {
	w := &watched{NewLookout(t.TempDir(), selection, Memory{}), t, selection}
	t.Cleanup(w.Close)
	testenv.Check(t, os.MkdirAll(w.at("a/b"), 0o700))
	testenv.Check(t, os.Mkdir(w.at("mark"), 0o700))
	if lacking := w.round(Changes{All: true}).Lacking; lacking != "" {
		t.Skip("no inotify: " + lacking)
	}
	return w
}

func (w *watched) at(name string) string { return filepath.Join(w.path, name) }

func (w *watched) round(dirty Changes) Sight {
	env := job.Env{Trees: job.Trees{Select: w.selection}}
	_, err := w.Begin(dirty, &env)
	testenv.Check(w.t, err)
	testenv.Check(w.t, walk.Each(w.t.Context(), w.path, env.Select, 1, nil))
	return w.End(true)
}

// expect reads all the events so far, which come before that of a mark, and then makes their round.
func (w *watched) expect(dirs ...string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	testenv.Check(w.t, os.Symlink(".", w.at("mark/"+time.Now().String())))
	var dirty Changes
	for isMarked := false; !isMarked; _, isMarked = dirty.Dirs["mark"] {
		if !w.events.read(ctx, &dirty) {
			w.t.Fatal("the mark had no event")
		}
	}
	delete(dirty.Dirs, "mark")
	if got := slices.Sorted(maps.Keys(dirty.Dirs)); !slices.Equal(got, dirs) {
		w.t.Fatalf("changes in %q, want %q", got, dirs)
	}
	w.round(dirty)
}

func TestWritesAreSeenAfterAnOpenFileGetsItsName(t *testing.T) {
	w := newWatched(t, walk.Options{})
	file, err := os.Create(filepath.Join(t.TempDir(), "elsewhere"))
	testenv.Check(t, err)
	defer file.Close()
	write := func() { _, err := file.WriteString("more"); testenv.Check(t, err) }
	testenv.Check(t, unix.Linkat(unix.AT_FDCWD, fsx.PathTo(int(file.Fd())), unix.AT_FDCWD, w.at("a/f"), unix.AT_SYMLINK_FOLLOW))
	w.expect("a")
	write()
	w.expect("a")
	testenv.Check(t, os.Rename(w.at("a/f"), w.at("a/b/g")))
	w.expect("a", "a/b")
	write()
	w.expect("a/b")
	testenv.Check(t, os.Remove(w.at("a/b/g")))
	w.expect("a/b")
	write()
	w.expect()
}

func TestRenamedDirectoryIsKnownOnlyByItsNewPath(t *testing.T) {
	w := newWatched(t, walk.Options{})
	testenv.Check(t, os.Rename(w.at("a"), w.at("c")))
	w.expect(".", "a", "c")
	testenv.Check(t, os.WriteFile(w.at("c/b/f"), nil, 0o600))
	w.expect("c/b")
}

func TestUnlistedEntriesAndOwnOutputStartNoRound(t *testing.T) {
	list := &walk.List{}
	for _, path := range []string{"mark/", "a/log"} {
		testenv.Check(t, list.Add(path))
	}
	w := newWatched(t, walk.Options{List: list})
	testenv.Check(t, os.Mkdir(w.at("copy"), 0o700))
	w.expect()
	log, err := os.Create(w.at("a/log"))
	testenv.Check(t, err)
	defer log.Close()
	w.expect("a")
	w.events.printedTo = []string{"a/log"}
	_, err = log.WriteString("synced")
	testenv.Check(t, err)
	w.expect()
}
