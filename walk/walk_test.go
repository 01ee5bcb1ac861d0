package walk_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

func collect(t *testing.T, root string, opts walk.Options) (paths, failures []string) {
	t.Helper()
	var mu sync.Mutex
	testenv.Check(t, walk.Each(t.Context(), root, opts, 4, func(path string, _ *unix.Stat_t, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failures = append(failures, path)
		} else {
			paths = append(paths, path)
		}
	}))
	slices.Sort(paths)
	slices.Sort(failures)
	return paths, failures
}

func makeTree(t *testing.T, files ...string) string {
	root := t.TempDir()
	for _, file := range files {
		path, target, isLink := strings.Cut(filepath.Join(root, file), "=")
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			testenv.Check(t, os.Symlink(target, path))
		} else {
			testenv.Check(t, os.WriteFile(path, nil, 0o644))
		}
	}
	return root
}

func expect(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSymlinksAreFollowedOnlyOnRequest(t *testing.T) {
	root := makeTree(t, "d/f", "link=d", "d/up=..", "dangling=nowhere")
	paths, failures := collect(t, root, walk.Options{})
	expect(t, paths, "d d/f d/up dangling link")
	expect(t, failures, "")
	paths, failures = collect(t, root, walk.Options{FollowLinks: true})
	expect(t, paths, "d d/f link link/f")
	expect(t, failures, "d/up dangling link/up")
}

func TestList(t *testing.T) {
	root := makeTree(t, "a/b/c", "a/f", "g", "link=a")
	for _, c := range []struct {
		list            string
		recursive       bool
		paths, failures string
	}{
		{list: "a/b/c", paths: "a a/b a/b/c"},
		{list: "/a ./g g", paths: "a g"},
		{list: "a/", paths: "a a/b a/f"},
		{list: "a", recursive: true, paths: "a a/b a/b/c a/f"},
		{list: "nope link/f", failures: "link nope"},
	} {
		opts := walk.Options{List: &walk.List{Recursive: c.recursive}}
		for path := range strings.FieldsSeq(c.list) {
			testenv.Check(t, opts.List.Add(path))
		}
		paths, failures := collect(t, root, opts)
		expect(t, paths, c.paths)
		expect(t, failures, c.failures)
		for _, path := range []string{"a", "a/b", "a/b/c", "a/f", "g"} {
			if opts.Selects(path, false) != slices.Contains(paths, path) {
				t.Errorf("list %q: Selects(%q) disagrees with the walk", c.list, path)
			}
		}
	}
	if new(walk.List).Add("a/../../etc") == nil {
		t.Error("a path that leaves the root was accepted")
	}
}

// orderChecker fails the test if a call comes out of turn.
type orderChecker struct {
	t             *testing.T
	visits, inner atomic.Int64 // inner: directories entered and not left
	onVisit       func()
}

type dirState struct {
	parent        *dirState
	children      atomic.Int64
	visited, left atomic.Bool
}

func (o *orderChecker) Enter(_ *walk.Dir, parent *dirState) (*dirState, bool) {
	o.inner.Add(1)
	if parent != nil {
		if parent.children.Add(1); parent.left.Load() {
			o.t.Error("Enter after the parent's Leave")
		}
	}
	return &dirState{parent: parent}, true
}

func (o *orderChecker) Visit(_ *walk.Entry, dir *dirState) {
	o.onVisit()
	if o.visits.Add(1); dir.visited.Load() {
		o.t.Error("Visit after Visited")
	}
}

func (o *orderChecker) Visited(dir *dirState) { dir.visited.Store(true) }

func (o *orderChecker) Leave(dir *dirState) {
	o.inner.Add(-1)
	if dir.left.Swap(true) || !dir.visited.Load() || dir.children.Load() != 0 {
		o.t.Error("Leave came twice or too early")
	}
	if dir.parent != nil {
		dir.parent.children.Add(-1)
	}
}

func (o *orderChecker) Fail(err *fs.PathError, _ int) { o.t.Error(err) }
func (o *orderChecker) Idle()                         {}

func TestCallsComeInOrder(t *testing.T) {
	var files []string
	for i := range 600 {
		files = append(files, fmt.Sprintf("%d/%d/f%d", i%3, i%7, i))
	}
	root := makeTree(t, files...)
	for _, cancelled := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		checker := &orderChecker{t: t, onVisit: func() {}}
		if cancelled {
			checker.onVisit = cancel
		}
		w, err := walk.New[*dirState](root, walk.Options{})
		testenv.Check(t, err)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() { w.Run(ctx, checker) })
		}
		group.Wait()
		cancel()
		testenv.Check(t, w.Close())
		if visits := checker.visits.Load(); checker.inner.Load() != 0 || cancelled && visits > 8 || !cancelled && visits != 600 {
			t.Errorf("cancelled=%v: %d visits, and %d directories never left", cancelled, visits, checker.inner.Load())
		}
	}
}
