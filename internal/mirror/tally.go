package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/text"
)

// tally counts and reports for all workers, and can stop them.
type tally struct {
	ctx     context.Context // ends on a signal, or when going on is pointless
	cancel  context.CancelFunc
	report  Report
	changed atomic.Bool

	mu        sync.Mutex
	summary   Summary
	engines   map[string]bool
	warned    map[string]bool
	lost      meta.Aspects
	lostCount int64
	firstLost string
}

func newTally(ctx context.Context, report Report) *tally {
	t := &tally{report: report, engines: map[string]bool{}, warned: map[string]bool{}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t
}

func (t *tally) stopped() bool { return t.ctx.Err() != nil }

func (t *tally) count(change func(*Summary)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.summary)
}

func (t *tally) countCopy(engine string, bytes int64) {
	t.count(func(s *Summary) {
		s.Files++
		s.Bytes += bytes
		if engine != "" && bytes > 0 {
			t.engines[engine] = true
		}
	})
}

// actOn reports a change to one of a task's names.
func (w *worker) actOn(verb Verb, t *task, name *target, linkTarget string) {
	action := Action{Verb: verb, Type: fsx.Type(&t.stat), Size: t.stat.Size, Target: linkTarget, Change: name.change}
	w.act(action, name.dir, w.destName(name.place))
}

// act reports a change to the named entry; with no name, to the directory itself.
func (t *tally) act(action Action, d *directory, name string) {
	if action.Verb != SkipMount && action.Verb != SkipType && action.Verb != NotEmpty && !t.changed.Load() {
		t.changed.Store(true)
	}
	if t.report.Action == nil {
		return
	}
	if action.Path = d.pathOf(name); name == "" {
		action.Type = unix.S_IFDIR
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.Action(action)
}

func (t *tally) warn(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.warn(message)
}

func (r Report) warn(message string) {
	if r.Warning != nil {
		r.Warning(message)
	}
}

// warnOnce gives only the first warning on a topic.
func (t *tally) warnOnce(topic, message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.warned[topic] {
		t.warned[topic] = true
		t.report.warn(message)
	}
}

func (t *tally) found(st *unix.Stat_t) {
	if t.report.Found != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.report.Found(st)
	}
}

func (t *tally) vanished(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.summary.Vanished++; t.report.Vanished != nil {
		t.report.Vanished(path)
	} else {
		t.report.warn(text.Quote(path) + " vanished before it could be copied")
	}
}

func (t *tally) fail(err error) { t.record(err, false) }

// stop ends the run with one last message.
func (t *tally) stop(err error) { t.record(err, true) }

// record drops failures after the run has stopped: they are its echoes.
func (t *tally) record(err error, fatal bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped() {
		return
	}
	t.summary.Failed++
	if t.report.Failure != nil {
		t.report.Failure(err)
	}
	if fatal {
		t.summary.Stopped = true
		t.cancel()
	}
}

// lose notes metadata that could not be kept, for one warning at the end.
func (t *tally) lose(aspects meta.Aspects, d *directory, name string) {
	if aspects == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lost == 0 {
		t.firstLost = d.pathOf(name)
	}
	t.lost |= aspects
	t.lostCount++
}

// conclude is called once the workers have ended.
func (t *tally) conclude() Summary {
	if t.lost != 0 {
		where := text.Quote(t.firstLost)
		if t.lostCount > 1 {
			where += fmt.Sprintf(" and %d more", t.lostCount-1)
		}
		t.warn(fmt.Sprintf("the destination or your rights did not allow keeping all metadata (%v) of %s", t.lost, where))
	}
	names := slices.Sorted(maps.Keys(t.engines))
	slices.Reverse(names) // the documented order: uring, rw, kernel
	t.summary.Engine = strings.Join(names, "+")
	t.summary.Changed = t.changed.Load()
	return t.summary
}
