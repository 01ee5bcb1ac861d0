// Package lab holds experiments on readiness and completion. Every number and
// event that they print was measured. Nothing here is on the copy path.
package lab

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
)

// Lab is where an experiment runs.
type Lab struct {
	Context  context.Context
	Print    func(line string)
	Duration time.Duration // of each measurement
}

// repeat calls step, which returns how many operations it did, for the lab's
// duration. It returns the operations, and how long they really took.
func (l Lab) repeat(step func() (int, error)) (operations int, took time.Duration, err error) {
	start := time.Now()
	for took < l.Duration && err == nil {
		var n int
		if n, err = step(); err == nil {
			err = l.Context.Err()
		}
		operations, took = operations+n, time.Since(start)
	}
	return operations, took, err
}

// deniedError is a ring that could not be had. An experiment says so, and goes on.
type deniedError struct{ cause error }

func (e deniedError) Error() string { return fmt.Sprintf("%v: %s", e.cause, ring.Explain(e.cause)) }

// newRing also makes one call into the ring, since a filter may deny only that.
func newRing(entries int, flags ring.SetupFlags) (*ring.Ring, error) {
	r, err := ring.New(entries, flags)
	if err != nil {
		return nil, deniedError{err}
	}
	r.Push(ring.SQE{Op: ring.OpNop})
	if err := r.Submit(1); err != nil {
		_ = r.Close()
		return nil, deniedError{err}
	}
	r.Pop()
	return r, nil
}

func ringAllowed() error {
	r, err := newRing(64, 0)
	if err != nil {
		return err
	}
	return r.Close()
}

// usage is what all the threads of this process have spent, the ring's kernel threads among them.
type usage struct {
	cpu      time.Duration
	switches int64
}

func usageNow() usage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // cannot fail
	return usage{time.Duration(u.Utime.Nano() + u.Stime.Nano()), u.Nvcsw + u.Nivcsw}
}

func (u usage) since(before usage) usage {
	return usage{u.cpu - before.cpu, u.switches - before.switches}
}
