// Package sourcetest is the conformance suite of source.Source.
package sourcetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/zeebo/xxh3"

	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/test/testenv"
)

// Run tests a source. open returns one for a directory of this machine, without
// the entries named "left-out", and frees it when the test ends.
func Run(t *testing.T, open func(t *testing.T, root string) source.Source) {
	for name, test := range map[string]func(*fixture){
		"EveryEntryOnce": everyEntryOnce, "SkippedDirectory": skippedDirectory, "Names": names, "Learn": learn,
		"Fetch": fetch, "FetchWithoutBytes": fetchWithoutBytes, "FailingTarget": failingTarget,
		"ChangedEntries": changedEntries, "Cancelled": cancelled,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, root: t.TempDir(), files: map[string][]byte{}}
			f.populate()
			f.source = open(t, f.root)
			test(f)
		})
	}
}

type fixture struct {
	*testing.T
	root   string
	files  map[string][]byte
	source source.Source
}

func (f *fixture) populate() {
	for i, size := range slices.Repeat([]int{0, 1, 4097, 70_001, 1<<20 + 1}, 4) {
		path := fmt.Sprintf("dir%d/sub/file%d", i%3, i)
		f.files[path] = bytes.Repeat([]byte{byte(i + 1)}, size)
		testenv.Check(f, os.MkdirAll(f.path(filepath.Dir(path)), 0o755))
		testenv.Check(f, os.WriteFile(f.path(path), f.files[path], 0o644))
	}
	testenv.Check(f, os.WriteFile(f.path("left-out"), nil, 0o644))
	testenv.Check(f, os.Symlink("nowhere", f.path("link")))
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

// walk runs a pass with a number of readers, and calls after on each one's goroutine.
func (f *fixture) walk(ctx context.Context, v *recorder, readers int, after func(source.Reader)) {
	pass, err := f.source.Walk()
	testenv.Check(f, err)
	defer pass.Close()
	var group sync.WaitGroup
	for range readers {
		group.Go(func() {
			reader := pass.NewReader(ctx, nil)
			reader.Visit(v)
			after(reader)
			if err := reader.Close(); err != nil {
				f.Error(err)
			}
		})
	}
	group.Wait()
}

// ask makes a request for each path after the walk, all before it waits for any.
func (f *fixture) ask(ctx context.Context, paths []string, submit func(source.Reader, *source.Request)) map[string]*source.Request {
	v, requests, done := newRecorder(), map[string]*source.Request{}, 0
	f.walk(ctx, v, 1, func(reader source.Reader) {
		for _, path := range paths {
			request := v.entries[path]
			request.Done = func() { done++ }
			requests[path] = request
			submit(reader, request)
		}
		for before := done; done < len(paths); before = done {
			reader.Drain()
			if done == before {
				f.Errorf("Drain completed nothing, with %d of %d requests done", done, len(paths))
				return
			}
		}
	})
	return requests
}

func everyEntryOnce(f *fixture) {
	v := newRecorder()
	v.leavers.Store(2)
	f.walk(f.Context(), v, 4, func(source.Reader) {})
	if len(v.entries) != len(f.files)+1 || len(v.problems) > 0 || len(v.left) != 7 || v.left[6] != "." {
		f.Fatalf("%d entries, problems %q, left %q", len(v.entries), v.problems, v.left)
	}
	for path, content := range f.files {
		if st := v.entries[path].Inode.Stat; !st.IsFile() || st.Size != int64(len(content)) {
			f.Errorf("%s: %+v", path, st)
		}
	}
}

func skippedDirectory(f *fixture) {
	v := newRecorder()
	v.skip = "dir0"
	f.walk(f.Context(), v, 2, func(source.Reader) {})
	if v.entries["dir0/sub/file0"] != nil || v.entries["dir1/sub/file1"] == nil || len(v.left) != 5 {
		f.Errorf("entries %q, left %q", slices.Collect(maps.Keys(v.entries)), v.left)
	}
}

func names(f *fixture) {
	want := []string{"dir0", "dir1", "dir2", "link"}
	v := newRecorder()
	f.walk(f.Context(), v, 1, func(source.Reader) {})
	var listed []string
	for name, err := range f.source.Names(".") {
		testenv.Check(f, err)
		listed = append(listed, name)
	}
	if slices.Sort(listed); !slices.Equal(listed, want) || !slices.Equal(v.selected, want) || !slices.Equal(v.leftOut, []string{"left-out"}) {
		f.Errorf("listed %q, selected %q, left out %q", listed, v.selected, v.leftOut)
	}
	if st, err := f.source.Look("dir0/sub"); err != nil || !st.IsDir() {
		f.Errorf("%+v, %v", st, err)
	}
	testenv.Check(f, os.Symlink("dir0", f.path("shortcut")))
	for _, path := range []string{"left-out", "absent", "dir0/sub/file0/below", "shortcut/sub"} {
		if _, err := f.source.Look(path); !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("%s: %v", path, err)
		}
	}
}

func learn(f *fixture) {
	const file = "dir0/sub/file3"
	got := f.ask(f.Context(), []string{file, "link"}, func(reader source.Reader, r *source.Request) {
		if r.Want = plan.Sum | plan.Xattrs; r.Inode.Stat.Type() == meta.Symlink {
			r.Want = plan.LinkTarget
		}
		reader.Learn(r)
	})
	if inode := got[file].Inode; inode.Known != plan.Sum|plan.Xattrs || inode.Sum != sumOf(f.files[file]) {
		f.Errorf("%+v", got[file])
	}
	if inode := got["link"].Inode; inode.Known&plan.LinkTarget == 0 || inode.LinkTarget != "nowhere" {
		f.Errorf("%+v", got["link"])
	}
}

func (f *fixture) fetchInto(newTarget func() *target) func(source.Reader, *source.Request) {
	return func(reader source.Reader, r *source.Request) {
		r.Want, r.Target = plan.Sum, newTarget()
		reader.Fetch(r)
	}
}

func (f *fixture) newTarget() *target { return &target{t: f.T} }

func fetch(f *fixture) {
	for path, r := range f.ask(f.Context(), slices.Sorted(maps.Keys(f.files)), f.fetchInto(f.newTarget)) {
		want := f.files[path]
		if r.Result.Err != nil || r.Result.TargetErr != nil || r.Result.Size != int64(len(want)) || r.Inode.Sum != sumOf(want) {
			f.Errorf("%s: %+v", path, r.Result)
		} else if !bytes.Equal(r.Target.(*target).content(), want) {
			f.Errorf("%s: the copy differs", path)
		}
	}
}

func fetchWithoutBytes(f *fixture) {
	const file = "dir0/sub/file3"
	got := f.ask(f.Context(), []string{file}, f.fetchInto(func() *target { return &target{wantsNothing: true} }))[file].Result
	if got.Err != nil || got.TargetErr != nil || got.Size != int64(len(f.files[file])) {
		f.Errorf("%+v", got)
	}
}

func failingTarget(f *fixture) {
	const file = "dir1/sub/file4"
	for _, broken := range []*target{{t: f.T, createErr: syscall.ENOSPC}, {t: f.T, reserveErr: syscall.ENOSPC}} {
		got := f.ask(f.Context(), []string{file}, f.fetchInto(func() *target { return broken }))[file].Result
		// A reflink needs no room, and so may not ask for any.
		if got.Err != nil || !errors.Is(got.TargetErr, syscall.ENOSPC) && (broken.createErr != nil || broken.reserved) {
			f.Errorf("%+v", got)
		}
	}
}

func changedEntries(f *fixture) {
	const gone, rewritten, refreshed = "dir1/sub/file1", "dir2/sub/file2", "dir0/sub/file3"
	got := f.ask(f.Context(), []string{gone, rewritten, refreshed}, func(reader source.Reader, r *source.Request) {
		path := r.Entry.Dir.Path() + "/" + r.Entry.Name
		err := os.WriteFile(f.path(path), []byte("new"), 0o644)
		if path == gone {
			err = os.Remove(f.path(path))
		}
		if err != nil {
			f.Error(err)
		}
		if r.Refresh = path == refreshed; r.Refresh {
			reader.Learn(r)
		} else {
			f.fetchInto(f.newTarget)(reader, r)
		}
	})
	if !errors.Is(got[gone].Result.Err, fs.ErrNotExist) {
		f.Errorf("a file that is gone: %+v", got[gone].Result)
	}
	if r := got[rewritten]; r.Result.Err != nil || r.Inode.Stat.Size != 3 || string(r.Target.(*target).content()) != "new" {
		f.Errorf("a file that was rewritten: %+v", r)
	}
	if r := got[refreshed]; r.Result.Err != nil || r.Inode.Stat.Size != 3 {
		f.Errorf("a second look: %+v", r)
	}
}

func cancelled(f *fixture) {
	const file = "dir1/sub/file4"
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	got := f.ask(ctx, []string{file}, func(reader source.Reader, r *source.Request) {
		cancel()
		f.fetchInto(f.newTarget)(reader, r)
	})[file].Result
	if !errors.Is(errors.Join(got.Err, got.TargetErr), context.Canceled) {
		f.Errorf("%+v", got)
	}
}

func sumOf(content []byte) (sum plan.Hash) {
	short := xxh3.Hash128(content).Bytes()
	copy(sum[:], short[:])
	return sum
}
