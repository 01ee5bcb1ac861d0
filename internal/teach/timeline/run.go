// Package timeline draws an engine's requests and system calls against time, and the flushes and namings that follow.
package timeline

import (
	"time"

	"ringsync/internal/model/event"
)

// Run is what one sync did, as far as it is drawn.
type Run struct {
	title    string
	requests []request
	calls    []call
	steps    []event.DiskStep

	omitted    int  // the requests past maxLanes
	lacksSteps bool // some came too late to be drawn
}

// request is one read or write. It gets a lane.
type request struct {
	file   string
	write  bool
	offset int64
	length int
	result int // bytes, or minus an errno

	// submitted is zero if no system call took the request, and completed if it never answered.
	queued, submitted, completed time.Time

	read   int  // for a write, the lane that filled its buffer; else noLane
	linked bool // the kernel holds it back until that read is done
}

const noLane = -1

// call is one system call.
type call struct {
	name            string
	began, returned time.Time
}

// span returns the engine's first and last moment.
func (r Run) span() (first, last time.Time) {
	include := func(moments ...time.Time) {
		for _, t := range moments {
			if !t.IsZero() && (first.IsZero() || t.Before(first)) {
				first = t
			}
			if t.After(last) {
				last = t
			}
		}
	}
	for _, q := range r.requests {
		include(q.queued, q.completed)
	}
	for _, c := range r.calls {
		include(c.began, c.returned)
	}
	return first, last
}

// Duration is the time from the first request to the last thing that is drawn.
func (r Run) Duration() time.Duration {
	if len(r.requests) == 0 {
		return 0
	}
	first, last := r.span()
	for _, s := range r.steps {
		last = later(last, s.Ended)
	}
	return last.Sub(first)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
