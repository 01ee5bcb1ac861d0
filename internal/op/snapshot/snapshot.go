// Package snapshot keeps dated, hard-linked copies of a tree in one directory.
// A job fills each copy. An index beside it lets the copy be checked, repaired and searched.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Report is what a run did, or in a dry run, would do.
type Report struct {
	// Made has no State if no copy began.
	Made Snapshot
	// Verdicts come only with a finished snapshot. One that could not be removed has none.
	Verdicts []Verdict
	Held     []Held
}

// run is the making of one snapshot.
type run struct {
	req     request.Request
	env     job.Env
	path    string // of the directory, as the user spelled it
	catalog *catalog
	store   *store // nil in a dry run

	record record
	// tree is the directory that is filled, and isSound says that no file in it can be torn.
	tree    Snapshot
	isSound bool
	// continues is what that directory was, if an earlier run began it.
	continues Snapshot
	indexer   *indexer

	files  int64 // found in the source
	marked error // set if a marker leaves out all of the source
	result job.Result
	report Report
}

// Run makes one snapshot in the destination of req, and then removes those that are not kept.
// Failures and errors are as for job.Run.
func Run(ctx context.Context, req request.Request, env job.Env) (job.Result, Report, error) {
	if env.Pair.IsFile() {
		return job.Result{}, Report{}, errors.New("snapshot needs a directory as the source")
	}
	// The whole directory must be apart from the source, and not only the new tree.
	site, err := job.Check(&req, &env)
	if err != nil {
		return job.Result{}, Report{}, err
	}
	defer site.Close()
	if err := job.CheckDisks(&req, &env, site); err != nil {
		return job.Result{}, Report{}, err
	}
	if err := refuseEmpty(ctx, &req, &env); err != nil {
		return job.Result{}, Report{}, err
	}
	r := &run{req: req, env: env, path: env.Pair.DstDir, catalog: &catalog{records: map[string]record{}}}
	err = r.takeIn(ctx, site.Places.Root.Place)
	return r.result, r.report, err
}

func (r *run) takeIn(ctx context.Context, place *operand.Place) (err error) {
	dir := -1
	switch {
	case !r.req.Write.DryRun:
		if r.store, err = lockStore(place, r.path); err != nil {
			return err
		}
		defer r.store.close()
		dir = r.store.dir
	case place.Exists():
		dir = place.Base
	}
	if dir >= 0 {
		r.catalog, err = readCatalog(dir, r.path)
	}
	if err := cmp.Or(err, r.refusal()); err != nil {
		return err
	}
	if r.store != nil {
		if err := r.store.prepare(r.req.Snapshot.Of); err != nil {
			if unmake(place); isFull(err) && len(r.catalog.snapshots) > 1 {
				return fmt.Errorf("%w; snapshot --prune makes room", err)
			}
			return err
		}
		defer r.store.dropSpareRecords()
	}
	if err := r.begin(time.Now()); err != nil {
		return err
	}
	r.warnIfNoBase()
	defer r.closeIndexes()
	if err := r.openIndexes(ctx, dir); err != nil {
		return err
	}
	r.result, err = job.Run(ctx, r.copyRequest(), r.copyEnv())
	if !r.result.Began {
		return err
	}
	if r.finish(ctx, err != nil); r.report.Made.State != Unfinished {
		r.prune(ctx)
	}
	return cmp.Or(err, ctx.Err())
}

func (r *run) refusal() error {
	c := r.catalog
	switch {
	case c.latestIsForeign:
		return foreignLatest(r.path)
	case len(c.snapshots) > 0 && !c.series.isOf(&r.req.Snapshot) && !r.req.Snapshot.NewSource:
		return fmt.Errorf("%s holds snapshots of %s, and this source is %s; give it a directory of its own, or if it is the same data, pass --new-source",
			text.Quote(r.path), describeSource(c.series.Source), describeSource(r.req.Snapshot.Of))
	}
	return nil
}

// begin dates the snapshot. One that is continued gets the new date, since it will show the source as it is now.
func (r *run) begin(now time.Time) error {
	c, selection := r.catalog, &r.env.Select
	r.record = record{Time: freeTime(now, c.snapshots, func(id string) bool { return c.taken[id] }), OneFileSystem: selection.OneFileSystem, Indexed: true}
	r.tree, r.isSound = Snapshot{r.record.Time, Unfinished}, true
	if r.store != nil {
		if err := r.store.writeRecord(r.record); err != nil {
			return err
		}
		c.records[r.tree.id()] = r.record
	}

	old, found := c.newest(Unfinished)
	// A job deletes nothing where it does not list the source in full, so what the old run put there would stay.
	isOwn := found && old.Time.Unix() == r.req.Snapshot.Continues
	if !found || selection.List != nil && !isOwn || selection.OneFileSystem && !c.records[old.id()].OneFileSystem {
		return nil
	}
	c.snapshots = slices.DeleteFunc(c.snapshots, func(s Snapshot) bool { return s == old })
	r.continues, r.isSound = old, c.records[old.id()].Sound
	if r.store == nil {
		r.tree = old
		return nil
	}
	return r.store.rename(old, r.tree)
}

// warnIfNoBase explains a full copy, after the user has renamed or deleted the only snapshot.
func (r *run) warnIfNoBase() {
	if c := r.catalog; c.latest != "" && len(c.bases()) == 0 {
		r.warn(text.Quote(fsx.Under(r.path, c.latest)) + " is gone, and there is no other snapshot to link to, so all files are copied anew")
	}
}

func (r *run) copyRequest() request.Request {
	req := r.req
	req.Write.MakeParents, req.Write.LinkDests = true, nil
	for _, base := range r.catalog.bases() {
		req.Write.LinkDests = append(req.Write.LinkDests, request.Path("../"+base.Name()))
	}
	req.Write.FlushKept, req.Write.Guards = true, request.NoGuards
	req.Policy.Delete, req.Policy.Existing, req.Policy.FindRenames = deleteExtras(), plan.Existing{}, plan.NoRenames
	return req
}

func (r *run) copyEnv() job.Env {
	env := r.env
	env.Pair.DstDir = fsx.Under(r.path, r.tree.Name())
	env.Indexer = r.indexer
	env.Spare = nil // a continued snapshot must lose what is excluded by now
	env.Sink.Found = func(st *meta.Stat) {
		if st.IsFile() {
			r.files++
		}
	}
	env.Sink.Warning = func(p *problem.Problem) {
		if p.Code == problem.SourceMarked {
			r.marked = p
		} else {
			r.env.Sink.Warn(p)
		}
	}
	return env
}

// finish gives the tree the name that it has earned.
func (r *run) finish(ctx context.Context, interrupted bool) {
	summary := &r.result.Summary
	made := Snapshot{r.record.Time, Clean}
	switch {
	case interrupted || summary.Stopped:
		made.State = Unfinished
	case r.marked != nil: // clean snapshots of nothing would push the real ones out
		r.fail(r.marked)
		made.State = Failed
	case summary.Failed > 0:
		made.State = Failed
	case r.files == 0: // it was emptied after the check
		r.fail(errors.New("no file of the source was found; is a disk not mounted?"))
		made.State = Failed
	}
	r.report.Made = made
	if r.store == nil {
		return
	}
	if made.State == Unfinished {
		if r.isSound && !summary.Stopped {
			_ = r.seal(made) // without that, the next run only reads more
		}
		return
	}
	var err error
	if made.State == Failed || r.continues != (Snapshot{}) {
		err = r.settle(ctx)
	}
	if err == nil {
		err = r.seal(made)
	}
	if err == nil {
		err = r.store.rename(r.tree, made)
	}
	if err != nil {
		if r.report.Made = r.tree; ctx.Err() == nil {
			r.fail(err)
		}
	} else if made.State == Clean {
		r.pointLatest()
	}
}

// seal stores the index of a tree in which no file can be torn.
func (r *run) seal(made Snapshot) error {
	if err := r.store.publishIndex(r.indexer.draft, made.id()); err != nil || made.State == Clean {
		return err
	}
	r.record.Sound = true
	r.catalog.records[made.id()] = r.record
	return r.store.writeRecord(r.record)
}

func (r *run) pointLatest() {
	if err := r.store.pointLatest(r.catalog, r.report.Made); errors.Is(err, errNoSymlinks) {
		r.warn(text.Error(err))
	} else if err != nil {
		r.fail(err)
	}
}

func (r *run) warn(sentence string) { r.env.Sink.Warn(&problem.Problem{Sentence: sentence}) }

func (r *run) fail(err error) {
	r.result.Summary.Failed++
	if r.env.Sink.Failure != nil {
		r.env.Sink.Failure(err)
	}
}

func deleteExtras() plan.Deletion { return plan.Deletion{When: plan.After, Force: true} }
