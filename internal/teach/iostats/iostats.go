// Package iostats turns the events of a run's rings into a trace and totals.
package iostats

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/engine"
)

// Recorder takes the events of all rings. Its zero value only counts.
type Recorder struct {
	// Trace, if set, gets a line for each event.
	Trace func(line string)
	// Start is the moment from which the lines count their time.
	Start time.Time

	mu                       sync.Mutex
	pairs, requests, fixed   int
	enters, peakDepth, short int
}

// Record is an engine.Options.Trace.
func (r *Recorder) Record(e engine.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.Kind {
	case engine.Called:
		return // no part of a ring
	case engine.Queued:
		r.requests++
		r.peakDepth = max(r.peakDepth, e.Depth)
		if !e.Write && !e.Resumed {
			r.pairs++
		}
		if e.Fixed {
			r.fixed++
		}
	case engine.Entered:
		r.enters++
	case engine.Completed:
		if e.Result >= 0 && e.Result < e.Length {
			r.short++
		}
	}
	if r.Trace != nil {
		r.Trace(describe(e) + when(e, r.Start))
	}
}

// when ends a line, so that each word before it keeps its column for programs that count them.
func when(e engine.Event, start time.Time) string {
	words := fmt.Sprintf(" time=%.6f", e.Time.Sub(start).Seconds())
	if e.Kind == engine.Entered {
		words += fmt.Sprintf(" took=%.6f", e.Time.Sub(e.Began).Seconds())
	}
	return words
}

func describe(e engine.Event) string {
	if e.Kind == engine.Entered {
		return fmt.Sprintf("ring=%d enter submitted=%d waited-for=%d", e.Ring, e.Submitted, e.WaitedFor)
	}
	op := "READ"
	if e.Write {
		op = "WRITE"
	}
	if e.Fixed {
		op += "_FIXED"
	}
	kind, outcome := "sqe", ""
	switch {
	case e.Kind == engine.Queued && e.Linked:
		outcome = " IO_LINK"
	case e.Kind == engine.Completed && e.Result < 0:
		kind, outcome = "cqe", " result=-"+unix.ErrnoName(unix.Errno(-e.Result))
	case e.Kind == engine.Completed:
		kind, outcome = "cqe", " result="+strconv.Itoa(e.Result)
	}
	return fmt.Sprintf("ring=%d %-5s pair=%d %-11s fd=%d offset=%d length=%d%s", e.Ring, kind, e.Pair, op, e.FD, e.Offset, e.Length, outcome)
}

// Text returns the totals, and what the whole process has used so far.
func (r *Recorder) Text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	registered := "in some rings"
	switch {
	case r.requests == 0:
		registered = "no data went through a ring"
	case r.fixed == r.requests:
		registered = "yes"
	case r.fixed == 0:
		registered = "no"
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // cannot fail
	cpu := func(t unix.Timeval) time.Duration { return time.Duration(t.Nano()).Round(100 * time.Microsecond) }
	return fmt.Sprintf(`pairs submitted       %d
io_uring_enter calls  %d
operations per enter  %.1f
peak depth            %d
short transfers       %d
buffers registered    %s
context switches      %d voluntary, %d involuntary
CPU time              %v user, %v system`,
		r.pairs, r.enters, float64(r.requests)/float64(max(r.enters, 1)), r.peakDepth, r.short, registered,
		usage.Nvcsw, usage.Nivcsw, cpu(usage.Utime), cpu(usage.Stime))
}
