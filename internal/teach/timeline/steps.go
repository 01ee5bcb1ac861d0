package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"ringsync/internal/model/event"
)

// stepLane holds all the steps of one stage, since many of them run at once.
type stepLane struct {
	what, verb string // the verb is a class of the style too
	steps      []event.DiskStep
}

// stepLanes returns a lane for each stage that the run has reached.
func (r Run) stepLanes() []stepLane {
	lanes := []stepLane{
		event.FlushContent: {what: "the files' content", verb: "flush"},
		event.GiveName:     {what: "the real names", verb: "name"},
		event.FlushNames:   {what: "their directories", verb: "flush"},
	}
	for _, s := range r.steps {
		lanes[s.Stage].steps = append(lanes[s.Stage].steps, s)
	}
	return slices.DeleteFunc(lanes, func(l stepLane) bool { return len(l.steps) == 0 })
}

// outcome counts the lane's steps.
func (l stepLane) outcome() (words string, failed bool) {
	var calls []string
	failures := 0
	for _, s := range l.steps {
		calls = append(calls, cmp.Or(s.Call, "named"))
		if s.Failed {
			failures++
		}
	}
	if failures > 0 {
		return fmt.Sprintf("%d failed", failures), true
	}
	return tally(calls), false
}

func (p *picture) stepLane(in panel, lane int, l stepLane) {
	y := in.y(lane)
	if l.verb == "flush" {
		p.stripe(y)
	}
	p.text(margin, y, "start", "", l.what)
	p.text(verbAt, y, "start", "", l.verb)
	for _, s := range l.steps {
		p.bar(l.verb, in.at(s.Began), in.at(s.Ended), y)
	}
	words, failed := l.outcome()
	p.outcome(y, words, failed)
}
