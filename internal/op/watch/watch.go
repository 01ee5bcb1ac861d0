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
	"ringsync/internal/front/wording"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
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
	Source, Dest string
	Spec         job.Spec
	Env          job.Env
	// Far, if set, makes each run in place of job.Run, with a destination on another
	// machine. It resolves the operands itself.
	Far func(context.Context, job.Spec, job.Env) (job.Result, error)
	// Lost, if set, is ready when the connection that Far uses has ended.
	Lost <-chan struct{}
	// Rescan is the time between complete runs; 0 for none.
	Rescan time.Duration
	// Round is told of the first run, and of each later one that changed or newly failed something.
	Round func(result job.Result, took time.Duration)
	// Warn takes the watch's own warnings.
	Warn func(message string)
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
	linkedInto []source.Link
	nextAll    time.Time // zero for never
}

// Run syncs, and then keeps syncing until ctx ends or a tree goes away.
func Run(ctx context.Context, opts Options) error {
	w := &watcher{opts: opts, events: newInotify(opts.Env.Select)}
	sourceDir, file, _ := operand.Source(opts.Source) // the first round reports an error
	w.events.only, w.mounts.warn = file, opts.Warn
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
	spec, env, err := w.prepare(dirty)
	if err != nil {
		return err
	}
	whole := spec.Partial.Since == nil
	w.events.beginRound(whole)
	if w.wantsWhole = false; whole {
		w.wholeSince = fsx.Now()
	}

	start := time.Now()
	result, err := w.sync(ctx, spec, env)
	if w.rounds > 0 && refusesDeletion(err) {
		env.Sink.Failure(fmt.Errorf("%w; watching goes on, without those deletions", wording.Error(err)))
		spec.Policy.Delete = plan.Deletion{}
		result, err = w.sync(ctx, spec, env)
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
	w.hasSpared = summary.Spared > 0
	w.busy.postpone(summary.Busy, start)
	w.retry.after(summary, dirty, took)
	w.scheduleRescan(whole, took)
	return nil
}

func (w *watcher) sync(ctx context.Context, spec job.Spec, env job.Env) (job.Result, error) {
	if w.opts.Far == nil {
		return job.Run(ctx, spec, env)
	}
	result, err := w.opts.Far(ctx, spec, env)
	if err == nil && w.outage.end() {
		w.opts.Warn("the connection is back, and the destination has caught up")
	}
	return result, err
}

func (w *watcher) resolve(spec *job.Spec, env *job.Env) (pair operand.Pair, err error) {
	if w.opts.Far != nil {
		pair.SrcDir, pair.SrcName, err = operand.Source(w.opts.Source)
		return pair, err
	}
	err = job.SetOperands(spec, env, w.opts.Source, w.opts.Dest)
	return spec.Paths.Pair, err
}

// prepare describes the next run.
func (w *watcher) prepare(dirty changes) (job.Spec, job.Env, error) {
	spec, env := w.opts.Spec, w.opts.Env
	pair, err := w.resolve(&spec, &env)
	if err != nil {
		return spec, env, err
	}
	if err := w.trees.check(pair); err != nil {
		return spec, env, err
	}
	// Each directory is watched before it is listed, so nothing falls between.
	env.Select.Opened = w.events.watch
	env.Select.Filter = w.events.rules.observe(env.Select.Filter)
	spec.Keep = slices.Concat(spec.Keep, w.mounts.beginRound(pair.SrcDir))
	env.Skip = func(dir *source.Listing) bool { return w.trees.isOtherRoot(dir) || w.mounts.isAway(dir) }
	if spec.Paths.Manifest == "" { // it would lose their lines
		spec.Postponed = w.busy.resting()
	}
	env.Sink = w.repeats.filter(env.Sink, w.retry.isPending())
	if w.rounds == 0 {
		env.KeepRoot = w.trees.keep
		return spec, env, nil
	}

	env.Sink.Meter, env.MayDelete, spec.Guards = nil, w.mayDelete, job.OnlyRefusals
	if spec.Locking == job.Exclusive && w.opts.Far == nil {
		spec.Locking = job.AlreadyHeld
	}
	// A list of the user's own cannot be narrowed, and a manifest needs every file.
	if !dirty.all && !w.hasSpared && env.Select.List == nil && !pair.IsFile() && spec.Paths.Manifest == "" {
		env.Select.List, spec.Partial = dirty.list(), job.Partial{Since: new(w.wholeSince), LinkedInto: w.linkedInto}
	}
	return spec, env, nil
}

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
	w.opts.Warn("source " + text.Quote(src.Spell(0, ".")) + " is empty, so nothing is deleted")
	return false
}

func (w *watcher) scheduleRescan(afterWhole bool, took time.Duration) {
	if afterWhole {
		w.nextAll = time.Time{}
		if w.opts.Rescan > 0 {
			w.nextAll = time.Now().Add(w.opts.Rescan)
		}
	}
	short, cause := w.events.shortage()
	if cause != nil {
		w.opts.Warn(fmt.Sprintf("not every directory can be watched (%v), so the tree is rescanned often instead; "+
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
