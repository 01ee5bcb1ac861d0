package lab

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// chainRounds is how often each way copies the files. The median is printed.
const chainRounds = 3

// A copier copies all of a sample's files into a directory, and counts its system calls.
type copier func(s *sample, to int) (calls int, err error)

type copyWay struct {
	label string
	copy  copier
	runs  []copyRun
}

type copyRun struct {
	usage
	calls int
	took  time.Duration
}

// Chain copies the same small files by plain calls and by chains of requests, in a scratch directory in dir.
func (l Lab) Chain(dir string, files, size int) (err error) {
	runtime.LockOSThread() // requests belong to the thread that submitted them
	defer runtime.UnlockOSThread()
	ways := []*copyWay{{label: "plain calls", copy: copyPlainly}}
	chains, missing := newChains(size)
	if missing == nil {
		defer chains.close()
		for _, batch := range []int{1, 8, largestBatch} {
			ways = append(ways, &copyWay{label: fmt.Sprintf("chains, %d at once", batch), copy: chains.copier(batch)})
		}
	}
	s, err := newSample(l.Context, dir, files, size, chainRounds*len(ways))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.remove()) }()

	l.Print(fmt.Sprintf("Copying %d cached files of %d bytes: open, open, read, write, close, close. Median of %d runs.\n", files, size, chainRounds))
	// The ways take turns, so that a slow moment does not fall on one alone.
	for range chainRounds {
		for _, way := range ways {
			if err := way.run(s); err != nil {
				return fmt.Errorf("%s: %w", way.label, err)
			}
		}
	}
	l.Print(fmt.Sprintf("%-20s%10s%10s%10s%10s", "", "syscalls", "ms", "CPU ms", "switches"))
	for _, way := range ways {
		l.Print(way.line())
	}
	l.Print("\nEvery copy was read back, and equals its source.")
	if missing != nil {
		l.Print("\nThe chains' lines are missing: " + missing.Error())
		return nil
	}
	l.Print("A chain saves the calls, but not the work. An open that creates a file goes to a kernel thread.")
	l.Print("Switches counts how often a thread of this process, such as that one, left its core.")
	return nil
}

// run times one copy, and then checks it.
func (w *copyWay) run(s *sample) error {
	return s.withNewDir(func(to int) error {
		before, start := usageNow(), time.Now()
		calls, err := w.copy(s, to)
		if err != nil {
			return err
		}
		w.runs = append(w.runs, copyRun{took: time.Since(start), usage: usageNow().since(before), calls: calls})
		return s.check(to)
	})
}

func (w *copyWay) line() string {
	slices.SortFunc(w.runs, func(a, b copyRun) int { return cmp.Compare(a.took, b.took) })
	median := w.runs[len(w.runs)/2]
	return fmt.Sprintf("%-20s%10d%10.1f%10.1f%10d", w.label, median.calls, median.took.Seconds()*1000, median.cpu.Seconds()*1000, median.switches)
}
