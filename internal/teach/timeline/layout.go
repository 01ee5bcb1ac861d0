package timeline

import (
	"time"

	"golang.org/x/sys/unix"
)

// Measures of the picture, in pixels. It is as wide as a README.
const (
	width      = 830
	margin     = 16
	laneHeight = 17
	barHeight  = 10
	lineHeight = 18
	verbAt     = 168 // the column of "read" and "write"
	plotFrom   = 222
	plotWidth  = 500
)

// axis is a time scale that ends on a tick.
type axis struct{ step, length time.Duration }

// axisFor returns the finest round scale that shows a duration in a few steps.
func axisFor(d time.Duration) axis {
	const mostSteps = 8
	for power := time.Microsecond; ; power *= 10 {
		for _, step := range []time.Duration{power, 2 * power, 5 * power} {
			if d <= mostSteps*step {
				return axis{step, max((d+step-1)/step, 1) * step}
			}
		}
	}
}

func (a axis) x(d time.Duration) float64 { return plotFrom + plotWidth*float64(d)/float64(a.length) }

// panel places one run. Its first row holds the system calls, and lanes follow.
type panel struct {
	axis
	origin time.Time
	top    int
}

const callsRow = -1

func (p panel) at(t time.Time) float64 { return p.x(t.Sub(p.origin)) }

// y returns the middle of a lane.
func (p panel) y(lane int) int { return p.top + (lane-callsRow)*laneHeight + laneHeight/2 }

// stage is a part of a request's life. Its class is one of the style's.
type stage struct {
	class    string
	from, to time.Time
}

// idle is the class of a request that is held back by a link, or whose answer has yet to be collected.
const idle = "idle"

// handOvers says where each link is drawn, for the lanes of its read and its write. No program can see that
// moment. It lies between the read's start and the collecting of either answer, so the middle stands for it.
func (r Run) handOvers(end time.Time) map[int]time.Time {
	at := map[int]time.Time{}
	for lane, write := range r.requests {
		if write.linked {
			read := r.requests[write.read]
			from := later(read.queued, read.submitted)
			middle := from.Add(min(read.ended(end).Sub(from), write.ended(end).Sub(from)) / 2)
			at[write.read], at[lane] = middle, later(middle, write.submitted)
		}
	}
	return at
}

// ended is when the answer was collected. A request that never answered lasts until the end.
func (q request) ended(end time.Time) time.Time {
	if q.completed.IsZero() {
		return end
	}
	return q.completed
}

// stages cuts a request's life at its submission, and at its link's hand-over unless that is zero.
func (q request) stages(handOver, end time.Time) (stages []stage) {
	end = q.ended(end)
	if q.submitted.IsZero() {
		return []stage{{"queued", q.queued, end}}
	}
	if !q.submitted.Equal(q.queued) {
		stages = []stage{{"queued", q.queued, q.submitted}}
	}
	switch {
	case q.result == -int(unix.ECANCELED): // it never ran
		return append(stages, stage{idle, q.submitted, end})
	case handOver.IsZero():
		return append(stages, stage{q.verb(), q.submitted, end})
	case q.write:
		return append(stages, stage{idle, q.submitted, handOver}, stage{"write guessed", handOver, end})
	}
	return append(stages, stage{"read guessed", q.submitted, handOver}, stage{idle, handOver, end})
}
