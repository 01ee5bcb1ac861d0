package remote

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// files maps a path to its content, or with "-> " in front, to where a symlink points.
// Directories are implied.
type files map[string]string

func (f files) write(t testing.TB, root string) {
	for name, content := range f {
		path := filepath.Join(root, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			testenv.Check(t, os.Symlink(target, path))
		} else {
			testenv.Check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func readFiles(t testing.TB, root string) files {
	found := files{}
	testenv.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(root, path)
		if target, err := os.Readlink(path); err == nil {
			found[name] = "-> " + target
			return nil
		}
		content, err := os.ReadFile(path)
		found[name] = string(content)
		return err
	}))
	return found
}

// sandbox is a tree that a run may use, and beside it "outside", which it may not.
type sandbox struct {
	*testing.T
	base, tree string
	watcher    int
}

// newSandbox fails the test, at its end, if anything outside was read or changed.
func newSandbox(t *testing.T, content files) *sandbox {
	s := &sandbox{T: t, base: t.TempDir()}
	s.tree = s.base + "/tree"
	testenv.Check(t, os.Mkdir(s.tree, 0o755))
	content.write(t, s.tree)
	files{"outside/secret": "secret"}.write(t, s.base)

	var err error
	s.watcher, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testenv.Check(t, err)
	const anyUse = unix.IN_ALL_EVENTS &^ (unix.IN_OPEN | unix.IN_CLOSE_NOWRITE)
	_, err = unix.InotifyAddWatch(s.watcher, s.base+"/outside", anyUse)
	testenv.Check(t, err)
	t.Cleanup(func() {
		if s.outsideWasUsed() {
			t.Error("something outside was read or changed")
		}
		go func() { _ = unix.Close(s.watcher) }() // which takes milliseconds
		names, _ := filepath.Glob(s.base + "/*")
		if !slices.Equal(names, []string{s.base + "/outside", s.tree}) {
			t.Errorf("beside the tree are %q", names)
		}
	})
	return s
}

func (s *sandbox) outsideWasUsed() bool {
	n, _ := unix.Read(s.watcher, make([]byte, 4096))
	return n > 0
}

func (s *sandbox) expectFiles(want files) {
	s.Helper()
	if got := readFiles(s, s.tree); !maps.Equal(got, want) {
		s.Errorf("the tree has %q, want %q", got, want)
	}
}

// expectError wants an error that matches kind, unless that is nil, and that has the words.
func (s *sandbox) expectError(err, kind error, words string) {
	s.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		s.Errorf("got the error %v; want %v, with %q", err, kind, words)
	}
}

func (s *sandbox) jail() *Jail {
	s.Chdir(s.base) // so that the test's end restores it
	jail, err := EnterJail(s.tree)
	testenv.Check(s, err)
	s.Cleanup(func() { _ = unix.Close(jail.fd) })
	return jail
}

func TestSandboxNoticesARead(t *testing.T) {
	s := newSandbox(t, nil)
	if readFiles(t, s.base+"/outside"); !s.outsideWasUsed() {
		t.Error("it went unnoticed")
	}
}
