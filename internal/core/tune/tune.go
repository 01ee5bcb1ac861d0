// Package tune chooses how many workers a run uses, from how fast it goes.
//
// More workers help a file server, which answers many requests at once. They
// hurt a disk that seeks, and do nothing once the processors are busy. Nothing
// tells these apart beforehand, so the controller tries a step, and keeps it if
// it pays. It is a pure function; the caller measures, and starts or ends workers.
package tune

import (
	"math"
	"time"
)

const (
	// BusyEnough is the share of the processors from which more workers cannot help.
	BusyEnough = 0.85
	// leastGain is how much faster a step up must make the run. Less is noise.
	leastGain = 1.15
	// leastKept is the share of its speed that a step down must leave it. So noise
	// does not only add workers, and the way down can cross a level stretch.
	leastKept = 0.9
	// fewWorkers is the number below which a step down must pay like a step up.
	fewWorkers = 4
	// largestStep is the most that the number is multiplied by at once.
	largestStep = 4

	shortestSample = 20 * time.Millisecond
	// After steps that did not pay, the controller rests, for longer each time.
	firstRest   = 250 * time.Millisecond
	longestRest = 30 * time.Second
)

// Sample is what happened since the last one.
type Sample struct {
	Elapsed time.Duration
	// Work is in files; a large file counts as several.
	Work float64
	// Busy is the share of the processors that the run used, from 0 to 1.
	Busy float64
}

// State is all that the controller remembers.
type State struct {
	// Workers is how many should run now.
	Workers int
	// Most is the limit on them.
	Most  int
	first int

	// During a trial, these are the number that it is compared with, and that number's speed.
	before     int
	beforeRate float64

	settling  bool // the number has just changed
	goingDown bool
	paid      bool // a step in this direction has
	rest      time.Duration
	lastRest  time.Duration
}

// Start returns the first state.
func Start(workers, most int) State { return State{Workers: workers, Most: most, first: workers} }

// Accepts reports whether a sample is large enough to judge by. If not, the caller goes on adding to it.
func (s State) Accepts(sample Sample) bool {
	if s.settling { // it is thrown away, and need only last until each worker has had a turn
		return sample.Work >= float64(max(s.Workers, s.before))/2
	}
	// The longer the run has been steady, the surer it must be before it changes.
	return sample.Elapsed >= max(shortestSample, s.rest, s.lastRest/8) && sample.Work >= 2*float64(s.Workers)
}

// Next returns the state after a sample that was accepted.
func (s State) Next(sample Sample) State {
	rate := sample.Work / sample.Elapsed.Seconds()
	switch {
	case s.settling:
		s.settling = false
		return s
	case s.before == 0:
		s.rest = 0
		return s.try(rate, sample.Busy)
	case rate >= s.beforeRate*leastGain:
		s.paid, s.lastRest = true, 0
		return s.try(rate, sample.Busy)
	case s.goingDown && s.Workers >= fewWorkers && rate >= s.beforeRate*leastKept:
		return s.try(rate, sample.Busy)
	}
	s.Workers, s.settling = s.before, true
	return s.turn()
}

// try starts a trial of the next step, if there is one that could help.
func (s State) try(rate, busy float64) State {
	if busy >= BusyEnough && s.Workers > s.first { // they were added for a wait that is over
		s.goingDown = true
	}
	next := max(s.Workers/2, 1)
	if !s.goingDown {
		// A step that would saturate the processors is as far as is worth going.
		step := min(max(1/max(busy, 0.01), 2), largestStep)
		next = min(int(math.Round(float64(s.Workers)*step)), s.Most)
	}
	switch {
	case busy >= BusyEnough && s.Workers <= s.first:
		return s.startRest()
	case next == s.Workers:
		return s.turn()
	}
	s.before, s.beforeRate, s.Workers, s.settling = s.Workers, rate, next, true
	return s
}

// turn follows the last step in a direction. Fewer are tried only if more did not help at all.
func (s State) turn() State {
	if s.goingDown || s.paid {
		return s.startRest()
	}
	s.before, s.goingDown = 0, true
	return s
}

func (s State) startRest() State {
	s.lastRest = min(max(2*s.lastRest, firstRest), longestRest)
	s.before, s.goingDown, s.paid, s.rest = 0, false, false, s.lastRest
	return s
}
