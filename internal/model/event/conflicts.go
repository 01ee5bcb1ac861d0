package event

import (
	"slices"

	"ringsync/internal/model/problem"
)

// conflicts is all that one message says of them.
type conflicts struct {
	problem.Problem
	fail bool
}

// Spelled is a Place that can also give a path as the user would write it.
type Spelled interface {
	Place
	Spell(name string) string
}

// Conflict notes a name at which both sides stay, for one message at the end. Unless it fails, that is a warning.
func (l *Log) Conflict(cause problem.Code, dir Spelled, name string, fails bool) {
	const mostExamples = 5
	l.Act(Action{Verb: Conflict}, dir, name)
	spelled := dir.Spell(name)
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.conflicts
	c.Code, c.fail = problem.Conflicts, fails
	if c.Count++; fails {
		l.summary.Failed++
	}
	at, _ := slices.BinarySearch(c.Examples, spelled)
	kept := min(len(c.Examples)+1, mostExamples)
	c.Examples, c.Causes = slices.Insert(c.Examples, at, spelled)[:kept], slices.Insert(c.Causes, at, cause)[:kept]
}

func (l *Log) reportConflicts() {
	switch c := &l.conflicts; {
	case c.Count == 0:
	case !c.fail:
		l.Warn(&c.Problem)
	case l.sink.Failure != nil:
		l.sink.Failure(&c.Problem)
	}
}
