package cli

import (
	"context"
	"time"
)

// A signal cancels the command's context, but a blocked system call does not
// notice that. Two rules end the command all the same. One that has nothing to
// clean up is not waited for (untilInterrupted), whatever it is blocked on. One
// that has is waited for, and its blocked output is cut off (stream.go).

// signalGrace is how long a command has to notice a signal by itself.
const signalGrace = 200 * time.Millisecond

// beginChanges is fitRuntime for a command that writes files or starts
// processes. Until done is called, a signal waits for the command to clean up.
// Lists must be read before it, since a FIFO can block for ever.
func (t *terminal) beginChanges(ctx context.Context, askedJobs int) (jobs int, done func(), err error) {
	jobs, release, err := t.fitRuntime(askedJobs)
	if err != nil {
		return 0, nil, err
	}
	t.changing.Lock()
	done = func() { release(); t.changing.Unlock() }
	if err := ctx.Err(); err != nil { // the process may be exiting already
		done()
		return 0, nil, err
	}
	return jobs, done, nil
}

// whileChanging runs work, which starts no workers, between beginChanges and done.
func (t *terminal) whileChanging(ctx context.Context, work func() error) error {
	_, done, err := t.beginChanges(ctx, 1)
	if err != nil {
		return err
	}
	defer done()
	return work()
}

// untilInterrupted runs a command, and reports whether it returned. If it did
// not, ctx has ended, the command has nothing half done, and the caller must exit.
func (t *terminal) untilInterrupted(ctx context.Context, command func()) (returned bool) {
	finished := make(chan struct{})
	go func() { command(); close(finished) }()
	select {
	case <-finished:
		return true
	case <-ctx.Done():
	}
	t.changing.Lock()
	defer t.changing.Unlock()
	select {
	case <-finished:
		return true
	case <-time.After(signalGrace):
		t.Status("")
		return false
	}
}
