// Package watch keeps a destination current. Events only mark directories as
// dirty; a sync then reconciles those with what is there now. No event is ever
// replayed, so their order, and any that are merged, do not matter.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/internal/wording"
)

const (
	// A round starts once events pause, or have gone on for too long.
	quietTime    = 25 * time.Millisecond
	longestDelay = 150 * time.Millisecond
	// Without watches, rescans come at least this far apart, and take at most a tenth of the time.
	leastPollInterval = 2 * time.Second
)

// Options describe a watch.
type Options struct {
	Request request.Request
	Env     job.Env
	// Far, if set, makes each run in place of job.Run, with a destination on another
	// machine. It resolves the operands itself.
	Far job.Runner
	// Lost, if set, is ready when the connection that Far uses has ended.
	Lost <-chan struct{}
	// Round is told of the first run, and of each later one that changed or newly failed something.
	Round func(result job.Result, took time.Duration)
}

type watcher struct {
	opts    Options
	events  *inotify
	trees   trees
	mounts  mounts
	busy    busyFiles
	retry   retry
	repeats repeats
	outage  outage

	rounds     int
	wholeSince meta.Time // when the last complete run began
	wantsWhole bool      // the last run could not see all that it needed
	hasSpared  bool      // the last run kept an extra, for a reason that only a complete run sees
	withheld   bool      // it was kept from deleting most of the destination
	addedAhead int64
	linkedInto []source.Link
	nextAll    time.Time // zero for never
}

// Run syncs, and then keeps syncing until ctx ends or a tree goes away.
func Run(ctx context.Context, opts Options) error {
	w := &watcher{opts: opts, events: newInotify(opts.Env.Select)}
	sourceDir, file, _ := operand.Source(string(opts.Request.Source().Path)) // the first round reports an error
	w.events.only, w.mounts.warn = file, w.warn
	defer w.events.close()
	defer w.trees.close()
	defer context.AfterFunc(ctx, w.events.interrupt)()
	defer w.events.wakeOn(opts.Lost)()

	for dirty := (changes{all: true}); ctx.Err() == nil; dirty = w.wait(ctx) {
		err := w.round(ctx, dirty)
		for err == nil && w.wantsWhole || w.outlasts(ctx, err) {
			err = w.round(ctx, changes{all: true})
		}
		if _, dirErr := os.Stat(sourceDir); w.rounds > 0 && file != "" && dirErr == nil && errors.Is(err, fs.ErrNotExist) {
			w.nextAll, err = time.Time{}, nil // an editor is replacing the file, and its return is an event
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *watcher) round(ctx context.Context, dirty changes) error {
	req, env, err := w.prepare(dirty)
	if err != nil {
		return err
	}
	whole := req.Watch.Since == nil
	w.events.beginRound(whole)
	if w.wantsWhole = false; whole {
		w.wholeSince = fsx.Now()
	}

	start := time.Now()
	result, err := w.sync(ctx, req, env)
	withheld := result.Summary.Withheld || errors.Is(err, problem.WouldTakeMost)
	if w.rounds > 0 && refusesDeletion(err) {
		env.Sink.Failure(fmt.Errorf("%w; watching goes on, without those deletions", wording.Error(err)))
		req.Policy.Delete = plan.Deletion{}
		result, err = w.sync(ctx, req, env)
	}
	if err != nil {
		w.events.endRound(false)
		return err
	}
	summary, took := &result.Summary, time.Since(start)
	if w.rounds++; w.rounds == 1 || summary.Changed || summary.Failed > 0 && w.repeats.saidSomething() {
		w.opts.Round(result, took)
	}
	w.events.endRound(summary.Failed == 0)
	w.linkedInto, w.wantsWhole = result.LinkedInto, w.wantsWhole || !whole && summary.MissedNames
	w.hasSpared, w.withheld, w.addedAhead = summary.Spared > 0 || withheld, withheld, summary.AddedAhead
	w.busy.postpone(summary.Busy, start)
	w.retry.after(summary, dirty, took)
	w.scheduleRescan(whole, took)
	return nil
}

func (w *watcher) sync(ctx context.Context, req request.Request, env job.Env) (job.Result, error) {
	if w.opts.Far == nil {
		return job.Run(ctx, req, env)
	}
	result, err := w.opts.Far(ctx, req, env)
	if err == nil && w.outage.end() {
		w.warn("the connection is back, and the destination has caught up")
	}
	return result, err
}

func (w *watcher) resolve(req *request.Request, env *job.Env) (pair operand.Pair, err error) {
	if w.opts.Far != nil {
		pair.SrcDir, pair.SrcName, err = operand.Source(string(req.Source().Path))
		return pair, err
	}
	err = job.SetOperands(req, env)
	return env.Pair, err
}

// prepare describes the next run.
func (w *watcher) prepare(dirty changes) (request.Request, job.Env, error) {
	req, env := w.opts.Request, w.opts.Env
	pair, err := w.resolve(&req, &env)
	if err != nil {
		return req, env, err
	}
	if err := w.trees.check(pair); err != nil {
		return req, env, err
	}
	// Each directory is watched before it is listed, so nothing falls between.
	env.Select.Opened = w.events.watch
	env.Select.Filter = w.events.rules.observe(env.Select.Filter)
	for _, away := range w.mounts.beginRound(pair.SrcDir) {
		req.Write.Keep = append(slices.Clip(req.Write.Keep), request.Path(away))
	}
	env.Skip = func(dir *source.Listing) bool { return w.trees.isOtherRoot(dir) || w.mounts.isAway(dir) }
	if req.Write.Manifest == "" { // it would lose their lines
		req.Watch.Postponed = w.busy.resting()
	}
	env.Sink = w.repeats.filter(env.Sink, w.retry.isPending())
	if w.rounds == 0 {
		env.KeepRoot = w.trees.keep
		return req, env, nil
	}

	env.Sink.Meter, env.MayDelete, req.Write.Guards = nil, w.mayDelete, request.OnlyRefusals
	req.Watch.Withheld, req.Watch.AddedAhead = w.withheld, w.addedAhead
	if req.Write.Locking == request.Exclusive && w.opts.Far == nil {
		req.Write.Locking = request.AlreadyHeld
	}
	// A list of the user's own cannot be narrowed, and a manifest needs every file.
	if !dirty.all && !w.hasSpared && env.Select.List == nil && !pair.IsFile() && req.Write.Manifest == "" {
		env.Select.List, req.Watch.Since, env.LinkedInto = dirty.list(), new(w.wholeSince), w.linkedInto
	}
	return req, env, nil
}

func (w *watcher) warn(sentence string) { w.opts.Env.Sink.Warn(&problem.Problem{Sentence: sentence}) }

func refusesDeletion(err error) bool {
	return errors.Is(err, problem.Overridable) || errors.Is(err, problem.TooMany) || errors.Is(err, problem.CannotCount)
}

// mayDelete takes a source with nothing but junk names, or one whose mounts changed under the walk,
// for absent rather than emptied.
func (w *watcher) mayDelete(src source.Source) bool {
	for name, err := range src.Names(".") {
		if err == nil && plan.IsJunk(name) {
			continue
		}
		w.wantsWhole = w.mounts.haveChanged()
		return err == nil && !w.wantsWhole
	}
	w.warn("source " + text.Quote(src.Spell(0, ".")) + " is empty, so nothing is deleted")
	return false
}

func (w *watcher) scheduleRescan(afterWhole bool, took time.Duration) {
	if afterWhole {
		w.nextAll = time.Time{}
		if w.opts.Request.Watch.Rescan > 0 {
			w.nextAll = time.Now().Add(w.opts.Request.Watch.Rescan)
		}
	}
	short, cause := w.events.shortage()
	if cause != nil {
		w.warn(fmt.Sprintf("not every directory can be watched (%v), so the tree is rescanned often instead; "+
			"raise the sysctls fs.inotify.max_user_watches and max_user_instances", cause))
	}
	if short {
		w.nextAll = earliest(w.nextAll, time.Now().Add(max(leastPollInterval, 10*took)))
	}
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func isDue(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// wait sleeps until there is something to reconcile.
func (w *watcher) wait(ctx context.Context) (dirty changes) {
	postponed, due := w.busy.directories()
	due = earliest(earliest(due, w.retry.due), w.nextAll)
	for dirty.none() && ctx.Err() == nil {
		if !w.events.read(due, &dirty) {
			break
		}
	}
	for last := time.Now().Add(longestDelay); !dirty.none() && time.Now().Before(last); {
		if !w.events.read(earliest(last, time.Now().Add(quietTime)), &dirty) {
			break
		}
	}

	dirty.all = w.events.woken.Swap(false) || dirty.all || isDue(w.nextAll)
	for _, dir := range postponed {
		dirty.mark(dir, false)
	}
	w.retry.addIfDue(&dirty)
	return dirty
}
