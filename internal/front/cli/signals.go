package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A signal cancels the command's context, but a blocked system call does not
// notice that. Two rules end the command all the same. One that has nothing to
// clean up is not waited for (untilInterrupted), whatever it is blocked on. One
// that has is waited for, and its blocked output is cut off (stream.go).

// signalGrace is how long a command has to notice a signal by itself.
const signalGrace = 200 * time.Millisecond

// interruption is the cause of a context that a signal has ended.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string {
	return fmt.Sprintf("stopped by a signal (%v); finished files are in place, and running again does the rest", i.signal)
}

// cancelOnSignal lets the first signal end the work cleanly. One that comes a
// second later kills; sooner, it may be the same one, since timeout sends two.
func cancelOnSignal(cancel context.CancelCauseFunc) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe then fails the write instead of killing us mid-copy.
	signal.Ignore(syscall.SIGPIPE)
	done := make(chan struct{})
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(interruption{number})
			time.Sleep(time.Second)
		case <-done:
		}
	}()
	return func() { close(done) }
}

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
