package lab

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
)

// perStep is enough operations to make a look at the clock cost nothing.
const perStep = 1024

// Syscall measures a system call that does nothing against a request that does nothing.
func (l Lab) Syscall() error {
	runtime.LockOSThread() // requests belong to the thread that submitted them
	defer runtime.UnlockOSThread()
	calls, took, err := l.repeat(func() (int, error) {
		for range perStep {
			unix.Getppid()
		}
		return perStep, nil
	})
	if err != nil {
		return err
	}
	l.Print(fmt.Sprintf("A bare system call (getppid) takes %.0f ns.\n", float64(took)/float64(calls)))
	if err := ringAllowed(); err != nil {
		l.Print("There is no ring to compare it with: " + err.Error())
		return nil
	}

	l.Print("                 ring                    ring with SQPOLL")
	l.Print("batch   ns per NOP  enters per NOP   ns per NOP  enters per NOP")
	var denied deniedError
	for batch := 1; batch <= 256; batch *= 2 {
		line := fmt.Sprintf("%5d", batch)
		for _, flags := range []ring.SetupFlags{0, ring.SQPoll} {
			cell, err := l.timeNops(batch, flags)
			if err != nil && !errors.As(err, &denied) {
				return err
			}
			line += cell
		}
		l.Print(line)
	}
	if denied.cause == nil {
		l.Print("\nSQPOLL needs an idle core of its own. Without one, its column mostly shows time spent waiting for a core.")
	} else {
		l.Print("\nSQPOLL is not available: " + denied.cause.Error())
	}
	return nil
}

func (l Lab) timeNops(batch int, flags ring.SetupFlags) (string, error) {
	r, err := newRing(batch, flags)
	if err != nil {
		return "", err
	}
	defer r.Close()
	enters, wait := 0, batch
	r.OnEnter = func(int, int) { enters++ }
	if flags == ring.SQPoll {
		wait = 0 // to sleep would take a system call, so watch the queue instead
	}
	nops, took, err := l.repeat(func() (int, error) {
		for range max(perStep/16/batch, 1) {
			for range batch {
				r.Push(ring.SQE{Op: ring.OpNop})
			}
			if err := r.Submit(wait); err != nil {
				return 0, err
			}
			for r.Pending() > 0 {
				r.Pop()
			}
		}
		return max(perStep/16, batch), nil
	})
	return fmt.Sprintf("%13.0f%16.4f", float64(took)/float64(nops), float64(enters)/float64(nops)), err
}
