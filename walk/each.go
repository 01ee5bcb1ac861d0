package walk

import (
	"context"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Each is the simple way to walk. It calls fn, from jobs goroutines at once,
// for every selected entry below root. fn gets either the entry's state, which
// is valid only during the call, or a *fs.PathError. It may be nil.
func Each(ctx context.Context, root string, opts Options, jobs int, fn func(path string, st *unix.Stat_t, err error)) error {
	if fn == nil {
		fn = func(string, *unix.Stat_t, error) {}
	}
	w, err := New[struct{}](root, opts)
	if err != nil {
		return err
	}
	defer w.Close()
	var group sync.WaitGroup
	for range max(jobs, 1) {
		group.Go(func() { w.Run(ctx, funcVisitor{fn: fn}) })
	}
	group.Wait()
	return ctx.Err()
}

type funcVisitor struct {
	noVisitor[struct{}]
	fn func(path string, st *unix.Stat_t, err error)
}

func (v funcVisitor) Enter(dir *Dir, _ struct{}) (struct{}, bool) {
	if dir.Path != "." {
		v.fn(dir.Path, &dir.Stat, nil)
	}
	return struct{}{}, true
}

func (v funcVisitor) Visit(entry *Entry, _ struct{}) {
	v.fn(fsx.Join(entry.Dir.Path, entry.Name), &entry.Stat, nil)
}

func (v funcVisitor) Fail(err *fs.PathError, _ int) { v.fn(err.Path, nil, err) }

// noVisitor enters every directory and does nothing else.
type noVisitor[S any] struct{}

func (noVisitor[S]) Enter(_ *Dir, parent S) (S, bool) { return parent, true }
func (noVisitor[S]) Visit(*Entry, S)                  {}
func (noVisitor[S]) Visited(S)                        {}
func (noVisitor[S]) Leave(S)                          {}
func (noVisitor[S]) Fail(*fs.PathError, int)          {}
func (noVisitor[S]) Idle()                            {}
