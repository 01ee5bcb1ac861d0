// Package watch keeps a destination current. Events only mark directories as
// dirty; a sync then reconciles those with what is there now. No event is ever
// replayed, so their order, and any that are merged, do not matter.
//
// A watch has two halves. The Lookout runs on the source's machine, and notices
// changes. Run stays on the user's, and decides what each round does.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/wording"
)

// Without watches, rescans come at least this far apart, and take at most a tenth of the time.
const leastPollInterval = 2 * time.Second

// Options describe a watch.
type Options struct {
	Request request.Request
	Env     job.Env
	Source  Source
	// Lost, if set, is ready when the connection that the Source uses has ended.
	Lost    <-chan struct{}
	Callers <-chan *Caller
	// Round is told of the first run, and of each later one that changed or newly failed something.
	Round func(result job.Result, took time.Duration)
}

type watcher struct {
	opts    Options
	lock    *os.File // a destination on this machine, once a round has opened it
	sight   Sight    // of the last run
	callers callers
	busy    busyFiles
	retry   retry
	repeats repeats
	outage  outage

	rounds        int
	wholeSince    meta.Time // when the last complete run began
	wantsWhole    bool      // the last run could not see all that it needed
	hasSpared     bool      // the last run kept an extra, for a reason that only a complete run sees
	withheld      bool      // it was kept from deleting most of the destination
	lackedWatches bool      // ever
	addedAhead    int64
	linkedInto    []source.Link
	nextAll       time.Time // zero for never
}

// Run syncs, and then keeps syncing until ctx ends or a tree goes away.
func Run(ctx context.Context, opts Options) error {
	w := &watcher{opts: opts}
	defer func() {
		if w.lock != nil {
			_ = w.lock.Close()
		}
	}()
	for dirty := (Changes{All: true}); ctx.Err() == nil; dirty = w.wait(ctx) {
		err := w.round(ctx, dirty)
		for err == nil && w.wantsWhole || w.outlasts(ctx, err) {
			err = w.round(ctx, Changes{All: true})
		}
		if w.rounds > 0 && w.sight.IsFile && errors.Is(err, fs.ErrNotExist) { // an editor is replacing it, and its return is an event
			w.callers.answer(job.Result{}, err)
			w.nextAll, err = time.Time{}, nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *watcher) round(ctx context.Context, dirty Changes) error {
	w.callers.admit(w.opts.Callers)
	req, env := w.prepare(dirty)
	whole := req.Watch.Since == nil
	if w.wantsWhole = false; whole {
		w.wholeSince = fsx.Now()
	}
	round := Round{Changes: dirty, IsFirst: w.rounds == 0}
	if whole {
		round.Changes = Changes{All: true}
	}

	start := time.Now()
	result, err := w.sync(ctx, req, env, round)
	withheld, refused := result.Summary.Withheld || errors.Is(err, problem.WouldTakeMost), w.rounds > 0 && refusesDeletion(err)
	if refused {
		env.Sink.Failure(fmt.Errorf("%w; watching goes on, without those deletions", wording.Error(err)))
		req.Policy.Delete = plan.Deletion{}
		result, err = w.sync(ctx, req, env, round)
	}
	if err != nil {
		return err
	}
	summary, took := &result.Summary, time.Since(start)
	if w.rounds++; w.rounds == 1 || summary.Changed || summary.Failed > 0 && w.repeats.saidSomething() {
		w.opts.Round(result, took)
	}
	w.linkedInto, w.wantsWhole = result.LinkedInto, w.sight.MountsChanged || !whole && summary.MissedNames
	w.hasSpared, w.withheld, w.addedAhead = summary.Spared > 0 || withheld, withheld, summary.AddedAhead
	w.busy.postpone(summary.Busy, start)
	w.retry.after(summary, dirty, took)
	w.scheduleRescan(whole, took)
	if refused || w.sight.IsEmpty { // deletions are left undone
		summary.Failed++
	}
	if !w.wantsWhole {
		w.callers.answer(result, nil)
	}
	return nil
}

// prepare describes the next run.
func (w *watcher) prepare(dirty Changes) (request.Request, job.Env) {
	req, env := w.opts.Request, w.opts.Env
	isAwaited := len(w.callers) > 0
	if req.Write.Manifest == "" && !isAwaited { // a manifest would lose their lines
		req.Watch.Postponed = w.busy.resting()
	}
	env.Sink = w.repeats.filter(env.Sink, w.retry.isPending())
	w.callers.listen(&env.Sink, &req.Policy.Explain)
	if w.lock == nil {
		env.KeepRoot = func(root *os.File) { w.lock = root }
	} else if req.Write.Locking == request.Exclusive {
		req.Write.Locking = request.AlreadyHeld
	}
	if w.rounds == 0 {
		return req, env
	}

	req.Write.Guards = request.OnlyRefusals
	req.Watch.Withheld, req.Watch.AddedAhead = w.withheld, w.addedAhead
	// A list of the user's own cannot be narrowed, and a manifest needs every file.
	if !dirty.All && !isAwaited && !w.hasSpared && env.Select.List == nil && !w.sight.IsFile && req.Write.Manifest == "" {
		req.Watch.Since, env.LinkedInto = new(w.wholeSince), w.linkedInto
	}
	return req, env
}

func (w *watcher) sync(ctx context.Context, req request.Request, env job.Env, round Round) (result job.Result, err error) {
	defer env.Sink.Meter.Round()()
	result, w.sight, err = w.opts.Source.Sync(ctx, req, env, round)
	for _, sentence := range w.sight.Warnings {
		warn(&env.Sink, sentence)
	}
	if w.sight.IsEmpty {
		warn(&env.Sink, "source "+text.Quote(req.Source().String())+" is empty, so nothing is deleted")
	}
	if err == nil && w.outage.end() {
		w.warn("the connection is back, and the destination has caught up")
	}
	return result, err
}

func warn(sink *event.Sink, sentence string) { sink.Warn(&problem.Problem{Sentence: sentence}) }

func (w *watcher) warn(sentence string) { warn(&w.opts.Env.Sink, sentence) }

func refusesDeletion(err error) bool {
	return errors.Is(err, problem.Overridable) || errors.Is(err, problem.TooMany) || errors.Is(err, problem.CannotCount)
}

func (w *watcher) scheduleRescan(afterWhole bool, took time.Duration) {
	if afterWhole {
		w.nextAll = time.Time{}
		if w.opts.Request.Watch.Rescan > 0 {
			w.nextAll = time.Now().Add(w.opts.Request.Watch.Rescan)
		}
	}
	if w.sight.Lacking == "" {
		return
	}
	if !w.lackedWatches {
		w.lackedWatches = true
		w.warn(fmt.Sprintf("not every directory can be watched (%s), so the tree is rescanned often instead; "+
			"raise the sysctls fs.inotify.max_user_watches and max_user_instances on the source's machine", w.sight.Lacking))
	}
	w.nextAll = earliest(w.nextAll, time.Now().Add(max(leastPollInterval, 10*took)))
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func isDue(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// wait returns once there is something to reconcile.
func (w *watcher) wait(ctx context.Context) (dirty Changes) {
	postponed, due := w.busy.directories()
	due = earliest(earliest(due, w.retry.due), w.nextAll)
	woken := w.sleep(ctx, due, w.opts.Lost, func(ctx context.Context) { dirty = w.opts.Source.Await(ctx) })

	dirty.All = dirty.All || woken || isDue(w.nextAll)
	for _, dir := range postponed {
		dirty.mark(dir, false)
	}
	w.retry.addIfDue(&dirty)
	return dirty
}

// sleep calls await with a context that ends when the time is due. A caller or the alarm ends it sooner, which it reports.
func (w *watcher) sleep(ctx context.Context, due time.Time, alarm <-chan struct{}, await func(context.Context)) (woken bool) {
	var timer <-chan time.Time
	if !due.IsZero() {
		timer = time.After(time.Until(due))
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan bool)
	go func() {
		woken := false
		select {
		case caller := <-w.opts.Callers:
			w.callers, woken = append(w.callers, caller), true
		case <-alarm:
			woken = true
		case <-timer:
		case <-ctx.Done():
		}
		cancel()
		ended <- woken
	}()
	await(ctx)
	cancel()
	return <-ended
}
