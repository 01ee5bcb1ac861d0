// Package run is the one way to carry out a request. It alone decides on which machine each part runs.
//
// An operation runs where its destination is (package op), and reads a far source
// through a connection. Watch stays here, with a lookout where the source is, and has syncs made for it.
package run

import (
	"context"
	"io"
	"time"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/model/diff"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/request"
	"ringsync/internal/sys/fakeroot"
	"ringsync/internal/tree/operand"
	"ringsync/internal/wording"
	"ringsync/walk"
)

// Hooks are how a front end takes part in a run. Any may be zero, but for the Sink's Failure.
type Hooks struct {
	event.Sink
	// CountAhead has the totals of a local source put in the Sink's Meter, by a walk of its own.
	CountAhead bool
	Finding    func(Finding)
	// Line must be set for an operation that lists, checks or repairs snapshots.
	Line func(snapshot.Line)
	// Round is told of the first round of a watch, and of each later one that changed or newly failed something.
	Round func(Result)
	// Waiting is told of a running watch to which a sync leaves its work.
	Waiting func(watch string)
	// ForDest replaces the Sink for each of several destinations. Ended is told at once when one of them has ended.
	ForDest func(dest int) event.Sink
	Ended   func(dest int, err error)

	// Note takes lines for the user from a login, ssh's own among them, from any goroutine. They are safe to print.
	Note func(line string)
	// LoggingIn is called around each login, during which ssh may ask for a password.
	LoggingIn func() (done func())

	// Manifest and Self are as in op.Env.
	Manifest io.Reader
	Self     meta.ID
	// Outputs are files on this machine that the caller writes meanwhile. They must have passed CheckOutput.
	Outputs []string

	// OpenEngine replaces the named engine. Each worker calls it.
	OpenEngine func(engine.Options) (engine.Engine, error)
	Trace      func(engine.Event)
	// Entered is called, from any goroutine, for each directory that a local walk opens.
	Entered func()
}

// Finding is an entry that a verification has found wrong, or with an Err, could not check.
type Finding = compare.Finding

// Result is the outcome of a request.
type Result struct {
	op.Result
	Took time.Duration
	// Sent and Received are the bytes that crossed a connection, and Link is what became of that.
	Sent, Received int64
	Link           Link
	// Uncounted says that the work had begun, and its counts were lost with the connection.
	Uncounted   bool
	Differences []*diff.Difference
	Totals      diff.Totals
	// Each has the results for several destinations, in their order. An error of one counts as a failure there.
	Each []Result
}

// Run carries out a request. Entries that fail are reported and counted, and the rest go on.
// The error is in words. Unless the result Began, it is a refusal, and nothing was changed.
func Run(ctx context.Context, req request.Request, hooks Hooks) (Result, error) {
	if err := fakeroot.Around().Refusal(req.Op.HasSource() && req.Op.HasDest()); err != nil {
		return Result{}, err
	}
	req.Hash = hashToUse(&req)
	routes, err := planRoutes(req, &hooks)
	if err != nil {
		return Result{}, wording.Error(err)
	}
	counting, stopCounting := context.WithCancel(ctx)
	defer stopCounting()
	if hooks.CountAhead && hooks.Meter != nil && req.Op.HasSource() && req.Op.HasDest() && req.Op != request.RepairSnapshots && !req.Source().IsFar() {
		go countAhead(counting, hooks.Meter, req.Source().Path, routes[0].env.Select)
	}
	if len(routes) > 1 {
		return runSeveral(ctx, routes, &hooks)
	}
	switch {
	case req.Op == request.Watch:
		return routes[0].watch(ctx, req, func(result Result) {
			if stopCounting(); hooks.Round != nil {
				hooks.Round(result)
			}
		})
	case req.Op == request.Sync && req.Write.Locking == request.Exclusive && !req.Policy.IsRsync():
		return routes[0].syncBesideWatch(ctx, req, &hooks)
	}
	return routes[0].run(ctx)
}

// countAhead is for a local source. An operation on one tree counts for itself, and so does a far source.
func countAhead(ctx context.Context, meter *event.Meter, source request.Path, selection walk.Options) {
	var pair operand.Pair
	var err error
	if pair.SrcDir, pair.SrcName, err = operand.SourceOf(string(source), selection); err == nil {
		selection, err = pair.Narrow(selection)
	}
	if err == nil { // or the run reports it
		job.CountAhead(ctx, meter, pair.SrcDir, selection)
	}
}

func (r *route) run(ctx context.Context) (result Result, err error) {
	start := time.Now()
	switch r.req.Op {
	case request.Hash:
		result.Result, err = r.hash(ctx)
	case request.VerifyManifest:
		result.Result, err = r.verifyManifest(ctx)
	case request.Diff:
		result, err = r.diff(ctx)
	default:
		result.Result, err = r.do(ctx, r.req, r.env)
	}
	return r.end(result, start, err)
}

func (r *route) end(result Result, start time.Time, err error) (Result, error) {
	r.hangUp()
	r.describe(&result, time.Since(start), err)
	return result, wording.Error(err)
}

// diff is a dry run that would delete, with its actions sorted into differences.
func (r *route) diff(ctx context.Context) (result Result, err error) {
	req, env, collector := r.req, r.env, diff.NewCollector()
	req.Op, req.Write.DryRun, req.Write.Guards, req.Write.MakeParents = request.Sync, true, request.OnlyWarnings, true
	req.Policy.Existing.OnlyShowConflicts = true
	req.Policy.Explain, req.Policy.FindRenames, req.Policy.Delete = true, plan.NoRenames, plan.Deletion{When: plan.After, Force: true, IfDirectory: true}
	env.Sink.Action, env.Sink.Warning = collector.Add, func(p *problem.Problem) {
		if p.Code != problem.MetadataLost { // nothing was tried
			r.env.Sink.Warn(p)
		}
	}
	result.Result, err = r.do(ctx, req, env)
	result.Differences, result.Totals = collector.Result()
	return result, err
}
