package snapshot

import (
	"strings"
	"time"
)

// These names are a stored format, in its first version: later releases must
// recognise them. docs/dev/formats.md describes it.
const (
	format = 1

	// idLayout is in UTC, so that it never repeats. It has no colon, which SMB forbids.
	idLayout   = "2006-01-02T150405Z"
	latestName = "latest"

	controlName  = ".ringsync-snapshots"
	seriesName   = "series.json"
	recordSuffix = ".json"
	indexSuffix  = ".index"
	scratchName  = "scratch"
	checkSuffix  = ".check"
	findingsName = "damaged"
	undoName     = "repairing"
)

// State is how far a snapshot has got. It is part of the name, so one rename changes it.
type State string

// The states.
const (
	Clean      State = "clean"
	Failed     State = "failed" // it lacks some entries
	Unfinished State = "unfinished"
	Removing   State = "removing"
)

// Snapshot is one dated tree.
type Snapshot struct {
	// Time is a whole second, in the zone where it was made. That zone says which day it belongs to.
	Time  time.Time
	State State
}

// Name is that of its directory.
func (s Snapshot) Name() string {
	if s.State == Clean {
		return s.id()
	}
	return s.id() + "." + string(s.State)
}

func (s Snapshot) id() string { return s.Time.UTC().Format(idLayout) }

func idAt(seconds int64) string { return Snapshot{Time: time.Unix(seconds, 0)}.id() }

func (s Snapshot) as(state State) Snapshot { return Snapshot{s.Time, state} }

func stateOf(name string) (id string, state State) {
	for _, state := range []State{Failed, Unfinished, Removing} {
		if id, found := strings.CutSuffix(name, "."+string(state)); found {
			return id, state
		}
	}
	return name, Clean
}

// freeTime dates a new snapshot, given the others from the oldest on. It comes after any of
// the same moment, so that names sort as the runs came. One that is far ahead had a wrong clock.
func freeTime(now time.Time, others []Snapshot, isTaken func(id string) bool) time.Time {
	const sameMoment = time.Minute
	next := Snapshot{Time: now.Truncate(time.Second)}
	for _, other := range others {
		if ahead := other.Time.Sub(next.Time); ahead >= 0 && ahead <= sameMoment {
			next.Time = next.Time.Add(ahead + time.Second)
		}
	}
	for isTaken(next.id()) {
		next.Time = next.Time.Add(time.Second)
	}
	return next.Time
}
