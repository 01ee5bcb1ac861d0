package engine

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

func unavailable(err error) error {
	return fmt.Errorf("engine uring is %w: %w: %s", ErrUnavailable, err, ring.Explain(err))
}

// plainly rewords EEXIST, which is a ring's answer to any thread but its own.
func plainly(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return errOtherGoroutine
	}
	return err
}

// checkUring starts a small ring, without buffers, and closes it.
func checkUring(opts Options) (string, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// No smaller: a thread's first ring limits its kernel workers to the
	// number of entries, if that is under four for each processor.
	opts.Depth = min(opts.Depth, 2*runtime.NumCPU())
	r, err := startRing(&opts)
	if err != nil {
		return "", err
	}
	return uringName, r.Close()
}

// startRing also makes one call into the ring, since a filter may deny only that.
func startRing(opts *Options) (*ring.Ring, error) {
	r, err := newFittingRing(opts)
	if err != nil {
		return nil, unavailable(err)
	}
	traceEnters(r, opts.Trace)
	r.Push(ring.SQE{Op: ring.OpNop})
	if err := r.Submit(1); err != nil {
		r.Abandon()
		return nil, unavailable(err)
	}
	r.Pop()
	return r, nil
}

// workersPerRing is enough because a run has several rings, and buffered
// writes need a processor, not a wait.
const workersPerRing = 2

func openUring(opts Options) (Engine, error) {
	// Requests belong to the thread that submitted them, and a single-issuer
	// ring to the thread that made it, so the goroutine must stay on one.
	runtime.LockOSThread()
	r, err := startRing(&opts)
	if err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	blocking, err := newRW(opts)
	if err != nil {
		r.Abandon()
		runtime.UnlockOSThread()
		return nil, err
	}

	e := &uring{
		opts: opts, ring: r, thread: unix.Gettid(),
		known: fsx.Kinds{}, pollLimits: map[uint64]int{}, blocking: blocking, pairs: make([]pair, opts.Depth),
	}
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
	if unix.Gettid() == e.thread { // another goroutine's lock is not ours to undo
		defer runtime.UnlockOSThread()
	}
	e.Drain()
	if e.broken != nil && e.opts.uses(IOPoll) { // what the device has not answered, it never may
		e.ring.Abandon()
		return e.blocking.Close()
	}
	err := plainly(e.ring.Close())
	if err == nil && e.buffers != nil { // after an error the kernel may still use them
		err = unix.Munmap(e.buffers.mem)
	}
	return errors.Join(err, e.blocking.Close())
}
