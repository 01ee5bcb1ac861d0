package walk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

func makeChain(t *testing.T, levels int) (root string, bottom *os.Root) {
	root = t.TempDir()
	dir, err := os.OpenRoot(root)
	testenv.Check(t, err)
	for range levels {
		testenv.Check(t, dir.Mkdir("level-down", 0o755))
		next, err := dir.OpenRoot("level-down")
		testenv.Check(t, errors.Join(err, dir.Close()))
		dir = next
	}
	t.Cleanup(func() { _ = dir.Close() })
	return root, dir
}

// A walk that looked each path up from the root would lose its way once the top is renamed.
func TestDeepDirectoriesAreOpenedFromNearby(t *testing.T) {
	const levels = 500
	for _, follow := range []bool{false, true} {
		root, _ := makeChain(t, levels)
		entered := 0
		testenv.Check(t, walk.Each(t.Context(), root, walk.Options{FollowLinks: follow}, 1, func(path string, _ *unix.Stat_t, err error) {
			entered++
			if err != nil || path+"/" != strings.Repeat("level-down/", entered) {
				t.Errorf("level %d: a path of %d bytes, error %v", entered, len(path), errors.Unwrap(err))
			}
			if entered == 100 {
				testenv.Check(t, os.Rename(filepath.Join(root, "level-down"), filepath.Join(root, "moved")))
			}
		}))
		if entered != levels {
			t.Errorf("follow=%v: entered %d levels", follow, entered)
		}
	}
}

func TestLoopsAreFoundAtAnyDistance(t *testing.T) {
	const levels = 140
	root, bottom := makeChain(t, levels)
	for up := 1; up <= levels; up++ {
		testenv.Check(t, bottom.Symlink(strings.Repeat("../", up), fmt.Sprint(up)))
	}
	if paths, failures := collect(t, root, walk.Options{FollowLinks: true}); len(paths) != levels || len(failures) != levels {
		t.Errorf("%d directories and %d loops, want %d of each", len(paths), len(failures), levels)
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLongListTakesLittleMoreThanItsText(t *testing.T) {
	const count = 100_000
	before, size := liveHeap(), 0
	list := &walk.List{}
	for i := range count {
		path := fmt.Sprintf("d%07d/f", i*7919%count)
		size += len(path) + 1
		testenv.Check(t, list.Add(path))
	}
	var used, missing int
	testenv.Check(t, walk.Each(t.Context(), t.TempDir(), walk.Options{List: list}, 1, func(string, *unix.Stat_t, error) {
		missing++
		if missing == 1 {
			used = liveHeap() - before
		}
	}))
	if missing != count || used > 3*size {
		t.Errorf("%d paths were looked for, with %d bytes for a list of %d", missing, used, size)
	}
}

// cancellingFilter ends the walk as soon as it is asked about an entry.
type cancellingFilter struct {
	cancel func()
	asked  atomic.Int64
}

func (c *cancellingFilter) Excludes(string, bool) bool {
	c.asked.Add(1)
	c.cancel()
	return false
}

func (c *cancellingFilter) In(int, string) (walk.Filter, error) { return c, nil }

func TestCancelledListingIsDropped(t *testing.T) {
	root, list := makeTree(t, "a", "b", "c"), &walk.List{}
	testenv.Check(t, errors.Join(list.Add("a"), list.Add("b")))
	for _, list := range []*walk.List{nil, list} {
		ctx, cancel := context.WithCancel(t.Context())
		filter := &cancellingFilter{cancel: cancel}
		w, err := walk.New[*dirState](root, walk.Options{Filter: filter, List: list})
		testenv.Check(t, err)
		checker := &orderChecker{t: t}
		w.Run(ctx, enterForbidden{checker})
		testenv.Check(t, w.Close())
		if asked := filter.asked.Load(); asked != 1 {
			t.Errorf("the filter was asked about %d entries", asked)
		}
	}
}

type enterForbidden struct{ *orderChecker }

func (e enterForbidden) Enter(*walk.Dir, *dirState) (*dirState, bool) {
	e.t.Error("a directory was entered with part of its listing")
	return nil, false
}
