package engine

import (
	"context"
	"errors"
	"sync"
)

var (
	errClosed         = errors.New("the engine is closed")
	errOtherGoroutine = errors.New("the engine was used from a second goroutine: one goroutine must open, use and close it")
	errBusy           = errors.New("the engine was called from a second goroutine, or from its own callback, while it was at work")
)

// guard stands in front of every engine that Open returns. It turns a caller's
// mistakes into errors, so that the engines need not look for them.
type guard struct {
	name   string
	inner  Engine // nil once closed
	atWork sync.Mutex
}

func (g *guard) Copy(ctx context.Context, job Job) {
	if job.Done == nil {
		job.Done = func(Result) {}
	}
	if !g.atWork.TryLock() {
		job.Done(Result{Engine: g.name, Err: errBusy})
		return
	}
	defer g.atWork.Unlock()
	if g.inner == nil {
		job.Done(Result{Engine: g.name, Err: errClosed})
		return
	}
	g.inner.Copy(ctx, job)
}

// Drain has no way to report a mistake. The jobs stay for the rightful caller.
func (g *guard) Drain() {
	if !g.atWork.TryLock() {
		return
	}
	defer g.atWork.Unlock()
	if g.inner != nil {
		g.inner.Drain()
	}
}

func (g *guard) Close() error {
	if !g.atWork.TryLock() {
		return errBusy
	}
	defer g.atWork.Unlock()
	inner := g.inner
	if inner == nil {
		return nil
	}
	g.inner = nil
	return inner.Close()
}
