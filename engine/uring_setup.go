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
func checkUring(opts Options) (string, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// At full size, since a thread's first ring also sets its limit on kernel workers.
	r, err := newFittingRing(&opts)
	if err != nil {
		return "", unavailable(err)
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
		return "", unavailable(err)
	}
	return uringName, nil
}

// workersPerRing is enough because a run has several rings, and buffered
// writes need a processor, not a wait.
const workersPerRing = 2

func openUring(opts Options) (Engine, error) {
	blocking, err := newRW(opts)
	if err != nil {
		return nil, err
	}
	// Requests belong to the thread that submitted them, and a single-issuer
	// ring to the thread that made it, so the goroutine must stay on one.
	runtime.LockOSThread()
	r, err := newFittingRing(&opts)
	if err != nil {
		runtime.UnlockOSThread()
		return nil, errors.Join(unavailable(err), blocking.Close())
	}

	e := &uring{opts: opts, ring: r, known: filesystems{}, blocking: blocking, pairs: make([]pair, opts.Depth)}
	for i := range e.pairs {
		e.pairs[i].index = i
		e.idle = append(e.idle, &e.pairs[i])
	}
	e.files = newFileTable(r, opts)
	if opts.uses(WorkerCap) {
		_ = r.LimitWorkers(workersPerRing) // an older kernel keeps its own limit
	}
	return e, nil
}

// newFittingRing lowers the depth on kernels that count a ring as locked memory.
func newFittingRing(opts *Options) (*ring.Ring, error) {
	for {
		r, err := newRing(2*opts.Depth, *opts)
		if err == nil {
			traceEnters(r, opts.Trace)
		}
		if !errors.Is(err, unix.ENOMEM) || opts.Depth == 1 {
			return r, err
		}
		opts.Depth /= 2
	}
}

// newRing takes the best set of flags that this kernel knows.
func newRing(entries int, opts Options) (r *ring.Ring, err error) {
	var required ring.SetupFlags
	if opts.uses(SQPoll) {
		required |= ring.SQPoll
	}
	if opts.uses(IOPoll) {
		required |= ring.IOPoll
	}
	choices := []ring.SetupFlags{ring.SubmitAll, 0}
	if opts.uses(TaskRun) && !opts.uses(SQPoll) {
		choices = append([]ring.SetupFlags{
			ring.SubmitAll | ring.SingleIssuer | ring.DeferTaskrun,
			ring.SubmitAll | ring.CoopTaskrun,
		}, choices...)
	}
	for _, flags := range choices {
		if r, err = ring.New(entries, required|flags); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return r, err
}

func (e *uring) Close() error {
	defer runtime.UnlockOSThread()
	e.Drain()
	err := e.ring.Close()
	if err == nil && e.buffers != nil { // after an error the kernel may still use them
		err = unix.Munmap(e.buffers.mem)
	}
	return errors.Join(err, e.blocking.Close())
}
