// Package interrupt turns a signal into the end of a context.
package interrupt

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Error is the cause of a context that a signal has ended.
type Error struct{ Signal syscall.Signal }

func (e Error) Error() string {
	return fmt.Sprintf("stopped by a signal (%v); finished files are in place, and running again does the rest", e.Signal)
}

// CancelOnSignal lets the first signal end the work cleanly. One that comes a
// second later kills; sooner, it may be the same one, since timeout sends two.
func CancelOnSignal(cancel context.CancelCauseFunc) (stop func()) {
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
			cancel(Error{number})
			time.Sleep(time.Second)
		case <-done:
		}
	}()
	return func() { close(done) }
}
