package timeline

import "time"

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

// stages cuts a request's life at its submission. One that never answered lasts until the end.
func (q request) stages(end time.Time) []stage {
	if !q.completed.IsZero() {
		end = q.completed
	}
	switch {
	case q.submitted.IsZero():
		return []stage{{"queued", q.queued, end}}
	case q.submitted.Equal(q.queued):
		return []stage{{q.verb(), q.submitted, end}}
	}
	return []stage{{"queued", q.queued, q.submitted}, {q.verb(), q.submitted, end}}
}
