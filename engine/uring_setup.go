package engine

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/internal/ring"
)

func unavailable(err error) error {
	return fmt.Errorf("engine uring is %w: %w: %s", ErrUnavailable, err, ring.Explain(err))
}

// checkUring makes each of the three system calls, since a filter may deny any one.
func checkUring() error {
	r, err := ring.New(1, 0)
	if err != nil {
		return unavailable(err)
	}
	supported, err := r.Supports(ring.OpReadFixed, ring.OpWriteFixed, ring.OpRead, ring.OpWrite)
	if err == nil && !supported {
		err = os.NewSyscallError("io_uring_register", unix.ENOSYS)
	}
	if err == nil {
		r.Push(ring.SQE{Op: ring.OpNop})
		err = r.Submit(1)
	}
	if err = errors.Join(err, r.Close()); err != nil {
		return unavailable(err)
	}
	return nil
}

func openUring(opts Options) (Engine, error) {
	// Requests belong to the thread that submitted them, and a single-issuer
	// ring to the thread that made it, so the goroutine must stay on one.
	runtime.LockOSThread()
	r, err := newRing(2 * opts.Depth)
	for errors.Is(err, unix.ENOMEM) && opts.Depth > 1 { // some kernels count rings as locked memory
		opts.Depth /= 2
		r, err = newRing(2 * opts.Depth)
	}
	if err != nil {
		runtime.UnlockOSThread()
		return nil, unavailable(err)
	}
	e := &uring{opts: opts, ring: r, pairs: make([]pair, opts.Depth)}
	for i := range e.pairs {
		e.pairs[i].index = i
		e.idle = append(e.idle, &e.pairs[i])
	}
	return e, nil
}

// newRing takes the best set of flags that this kernel knows.
func newRing(entries int) (r *ring.Ring, err error) {
	for _, flags := range []ring.SetupFlags{
		ring.SubmitAll | ring.SingleIssuer | ring.DeferTaskrun,
		ring.SubmitAll | ring.CoopTaskrun,
		0,
	} {
		if r, err = ring.New(entries, flags); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return r, err
}

func (e *uring) Close() error {
	defer runtime.UnlockOSThread()
	e.Drain()
	if err := e.ring.Close(); err != nil || e.buffers == nil {
		return err // the kernel may still use the buffers, so they stay mapped
	}
	return unix.Munmap(e.buffers.mem)
}
