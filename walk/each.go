package walk

import (
	"context"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// Each is the simple way to walk. It calls fn, from jobs goroutines at once,
// for every selected entry below root: with its state, which is valid only
// during the call, or with a *fs.PathError.
func Each(ctx context.Context, root string, opts Options, jobs int, fn func(path string, st *unix.Stat_t, err error)) error {
	w, err := New[struct{}](root, opts)
	if err != nil {
		return err
	}
	defer w.Close()
	var group sync.WaitGroup
	for range max(jobs, 1) {
		group.Go(func() { w.Run(ctx, funcVisitor(fn)) })
	}
	group.Wait()
	return ctx.Err()
}

type funcVisitor func(path string, st *unix.Stat_t, err error)

func (fn funcVisitor) Enter(dir *Dir, _ struct{}) (struct{}, bool) {
	if dir.Path != "." {
		fn(dir.Path, &dir.Stat, nil)
	}
	return struct{}{}, true
}

func (fn funcVisitor) Visit(entry *Entry, _ struct{}) {
	fn(fsx.Join(entry.Dir.Path, entry.Name), &entry.Stat, nil)
}

func (fn funcVisitor) Fail(err *fs.PathError, _ int) { fn(err.Path, nil, err) }
func (funcVisitor) Visited(struct{})                 {}
func (funcVisitor) Leave(struct{})                   {}
func (funcVisitor) Idle()                            {}
