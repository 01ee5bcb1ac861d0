package run

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/request"
	"ringsync/internal/wording"
)

// mostMatched is how many verified files a run remembers. Their keys must fit in one message.
const mostMatched = 1_500_000

// wholeRun makes several tries look like one run: it reports nothing twice, and forgets no failure.
type wholeRun struct {
	env  op.Env // for each try
	user op.Env

	mu       sync.Mutex
	try      int
	began    int           // tries that have reached the destination
	heard    int           // actions, repeated ones too
	earlier  event.Summary // as the destination has last told it
	trees    meta.Trees    // likewise
	furthest progress
	// said has the first try that came upon each report, by its key.
	said     map[uint64]int
	failures map[uint64]compare.Kind // those reports that count against the run
	// conflicts sums up a try, so only the last one's is reported.
	conflicts error
	// undone is the warnings about work that try number undoneBy has left, and that a later one would finish.
	undone   []*problem.Problem
	undoneBy int

	matched []uint64
	// checked counts those, and skipped the ones that the present try leaves out.
	checked, skipped compare.Summary
}

func newWholeRun(req *request.Request, user op.Env) *wholeRun {
	w := &wholeRun{env: user, user: user, said: map[uint64]int{}, failures: map[uint64]compare.Kind{}}
	if !req.Dest().IsFar() {
		w.env.Tries = &op.Tries{}
	}
	sink := &w.env.Sink
	sink.Start, sink.Warning, sink.Failure = w.start, w.warning, w.failure
	if user.Finding != nil {
		w.env.Finding = w.finding
	}
	if user.Sink.Action != nil || req.Op == request.Verify {
		sink.Action = w.action
	}
	if req.Op == request.Verify {
		sink.Left = w.match
	}
	return w
}

func (w *wholeRun) nextTry(req request.Request) request.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.try++; w.try > 1 {
		if w.env.Sink.Meter == nil { // only now, since it costs a little
			w.env.Sink.Meter = &event.Meter{}
		}
		w.env.Sink.Meter.ShowWork(event.Reading{})
	}
	slices.Sort(w.matched)
	w.skipped, w.conflicts = w.checked, nil
	req.Retry.Began, req.Retry.Heard, req.Retry.Trees = w.began, w.heard, w.trees
	req.Retry.Matched, req.Retry.HasMatched = request.NewPathSet(w.matched), len(w.matched) > 0
	return req
}

// hasGained reports whether the run has come further. What a push has gained is known only in the try after.
func (w *wholeRun) hasGained() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if tries := w.env.Tries; tries != nil {
		w.earlier = tries.Total.Summary
	}
	var reading event.Reading
	if meter := w.env.Sink.Meter; meter != nil {
		reading = meter.Read()
	}
	return w.furthest.raise(w.earlier.Gained, reading, len(w.matched), w.env.ReadOnce.Awaited())
}

// end turns the last try's result into the run's.
func (w *wholeRun) end(result op.Result) op.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.undoneBy == w.try || !result.Began {
		for _, p := range w.undone {
			w.user.Sink.Warn(p)
		}
	}
	if w.conflicts != nil {
		w.user.Sink.Failure(w.conflicts)
	}
	if w.try == 1 {
		return result
	}
	if result.Began = true; result.Summary.Gained < w.earlier.Gained { // the last try did not get as far as counting
		result.Summary = w.earlier
		result.Summary.Failed = 0
	}
	checked := &result.Checked
	checked.Files, checked.Bytes = checked.Files+w.skipped.Files, checked.Bytes+w.skipped.Bytes
	counts := map[compare.Kind]*int64{
		"": &result.Summary.Failed, compare.Differs: &checked.Differing, compare.Missing: &checked.Missing, compare.Extra: &checked.Extra, compare.Failed: &checked.Failed,
	}
	reported := map[compare.Kind]int64{}
	for _, kind := range w.failures {
		reported[kind]++
	}
	for kind, count := range counts {
		*count = max(*count, reported[kind])
	}
	return result
}

// once reports unless an earlier try has.
func (w *wholeRun) once(words string, report func()) {
	key := request.KeyOf(words)
	if first, isKnown := w.said[key]; !isKnown || first == w.try {
		w.said[key] = w.try
		report()
	}
}

func (w *wholeRun) start(start event.Start) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.began, w.earlier, w.trees = w.began+1, start.Earlier, start.Trees
}

func (w *wholeRun) action(a event.Action) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard++
	if report := w.user.Sink.Action; report != nil {
		w.once(fmt.Sprint(a.Verb, a.Path), func() { report(a) })
	}
}

func (w *wholeRun) warning(p *problem.Problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.Code == problem.Torn && p.Other != "" || p.Code == problem.ManifestNotWritten {
		if w.undoneBy != w.try {
			w.undone, w.undoneBy = nil, w.try
		}
		w.undone = append(w.undone, p)
		return
	}
	w.once(wording.Sentence(p), func() { w.user.Sink.Warn(p) })
}

func (w *wholeRun) failure(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(err, problem.Conflicts) {
		w.conflicts = err
		return
	}
	words := wording.Error(err).Error()
	w.failures[request.KeyOf(words)] = ""
	w.once(words, func() { w.user.Sink.Failure(err) })
}

func (w *wholeRun) finding(f Finding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	words := fmt.Sprint(f.Kind, " ", f.Path, " ", f.Err)
	w.failures[request.KeyOf(words)] = f.Kind
	w.once(words, func() { w.user.Finding(f) })
}

func (w *wholeRun) match(a event.Action) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.matched) < mostMatched {
		w.matched = append(w.matched, request.KeyOf(a.Path))
		w.checked.Files, w.checked.Bytes = w.checked.Files+1, w.checked.Bytes+a.Size
	}
}
