package event

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// Log counts and reports for all the workers of one run, and can stop them.
type Log struct {
	ctx     context.Context
	cancel  context.CancelFunc
	sink    Sink
	changed atomic.Bool
	gained  atomic.Int64

	mu      sync.Mutex
	summary Summary
	warned  map[problem.Code]bool
	lost    losses
	oldLoss losses

	conflicts conflicts
}

// losses is metadata that could not be kept.
type losses struct {
	aspects meta.Aspects
	count   int64
	first   string
}

// NewLog starts a run's log. Close must follow.
func NewLog(ctx context.Context, sink Sink) *Log {
	l := &Log{sink: sink, warned: map[problem.Code]bool{}}
	l.ctx, l.cancel = context.WithCancel(ctx)
	return l
}

// Context ends on a signal, or when going on is pointless.
func (l *Log) Context() context.Context { return l.ctx }

// Stopped reports whether the context has ended.
func (l *Log) Stopped() bool { return l.ctx.Err() != nil }

// Meter is nil unless someone shows progress.
func (l *Log) Meter() *Meter { return l.sink.Meter }

// Count changes or reads the totals.
func (l *Log) Count(change func(*Summary)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.summary)
}

// CountCopy counts a file whose content was written.
func (l *Log) CountCopy(engine string, bytes, data, reused int64) {
	if meter := l.Meter(); meter != nil {
		meter.worked.files.Add(1)
	}
	l.Count(func(s *Summary) {
		s.Files++
		s.Bytes += bytes
		s.Data += data
		s.Reused += reused
		if engine != "" && bytes > 0 && !slices.Contains(s.Engines, engine) {
			s.Engines = append(s.Engines, engine)
		}
	})
}

// Place is a directory that can spell the path of an entry, or with no name,
// its own. Paths are spelled only when someone will read them.
type Place interface{ PathOf(name string) string }

// Act reports a change to the named entry; with no name, to the directory itself.
func (l *Log) Act(action Action, dir Place, name string) {
	if action.Verb.Changes() && !l.changed.Load() {
		l.changed.Store(true)
	}
	if action.Verb.Changes() && action.Verb != Repair { // an unfinished directory is repaired by each try
		l.gained.Add(1)
	}
	l.report(l.sink.Action, &action, dir, name)
}

// Leave reports an entry that is left as it is; with no name, the directory itself.
func (l *Log) Leave(action Action, dir Place, name string) { l.report(l.sink.Left, &action, dir, name) }

// WantsLeft reports whether anyone listens to Leave.
func (l *Log) WantsLeft() bool { return l.sink.Left != nil }

func (l *Log) report(to func(Action), action *Action, dir Place, name string) {
	if to == nil {
		return
	}
	action.Path = dir.PathOf(name)
	if name == "" {
		action.Type = meta.Directory
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	to(*action)
}

// Found reports a selected source entry.
func (l *Log) Found(st *meta.Stat) {
	if l.sink.Found != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sink.Found(st)
	}
}

// WantsArrivals says whether Arrive may be called.
func (l *Log) WantsArrivals() bool { return l.sink.Arrived != nil }

// Arrive reports an entry whose copy is right.
func (l *Log) Arrive(a Arrival) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sink.Arrived(a)
}

// Warn reports what is no failure, but not what the user expects either.
func (l *Log) Warn(p *problem.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sink.Warn(p)
}

// WarnOnce gives only the first warning of each code.
func (l *Log) WarnOnce(p *problem.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.warned[p.Code] {
		l.warned[p.Code] = true
		l.sink.Warn(p)
	}
}

// Fail reports an entry that failed. The rest go on.
func (l *Log) Fail(err error) { l.record(err, false) }

// Stop ends the run with one last failure.
func (l *Log) Stop(err error) { l.record(err, true) }

// record drops failures after the run has stopped, since the stop caused them.
func (l *Log) record(err error, fatal bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Stopped() {
		return
	}
	l.summary.Failed++
	if l.sink.Failure != nil {
		l.sink.Failure(err)
	}
	if fatal {
		l.summary.Stopped = true
		l.cancel()
	}
}

// Lose notes metadata that could not be kept, for one warning at the end.
func (l *Log) Lose(aspects meta.Aspects, dir Place, name string) { l.note(&l.lost, aspects, dir, name) }

// LoseAgain is Lose for what every run finds. A run that changes nothing does not mention it.
func (l *Log) LoseAgain(aspects meta.Aspects, dir Place, name string) {
	l.note(&l.oldLoss, aspects, dir, name)
}

func (l *Log) note(into *losses, aspects meta.Aspects, dir Place, name string) {
	if aspects == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if into.count++; into.count == 1 {
		into.first = dir.PathOf(name)
	}
	into.aspects |= aspects
}

// Close is called once the workers have ended.
func (l *Log) Close() Summary {
	l.cancel()
	l.reportConflicts()
	l.summary.Changed = l.changed.Load()
	l.summary.Gained += l.gained.Load()
	lost := l.lost
	if l.summary.Changed {
		if lost.count == 0 {
			lost.first = l.oldLoss.first
		}
		lost.aspects, lost.count = lost.aspects|l.oldLoss.aspects, lost.count+l.oldLoss.count
	}
	if lost.count > 0 {
		l.Warn(&problem.Problem{Code: problem.MetadataLost, Path: lost.first, Count: lost.count - 1, Aspects: lost.aspects})
	}
	return l.summary
}
