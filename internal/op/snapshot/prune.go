package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// retained is the part of a record that retention goes by.
type retained struct {
	// Judged says of a failed snapshot that Needs has all the earlier ones, by id, which hold
	// the last copy of a file that it lacks and the source had. It then counts as a clean one does.
	Judged bool     `json:"judged,omitempty"`
	Needs  []string `json:"needs,omitempty"`
	// Held is set while it stays whatever the rules say.
	Held *hold `json:"held,omitempty"`
	// Released says that the user has accepted what the source had lost by then.
	Released bool `json:"released,omitempty"`
	// Peak is set if the source had lately had more files. It outlasts the snapshot that showed them.
	Peak peak `json:"peak,omitzero"`
}

// pruner applies the rules, after a new snapshot or by themselves.
type pruner struct {
	ctx     context.Context
	req     *request.Request
	store   *store // in a dry run, only for reading
	catalog *catalog
	log     *event.Log

	latest Snapshot
	// earlier is the finished snapshots before it, from the newest on.
	earlier []Snapshot
	// fillers is those that have what the latest has lost since it was made.
	fillers []Snapshot
	// unsaved is the ids whose records have changed.
	unsaved []string
}

func newPruner(req *request.Request, s *store, c *catalog, log *event.Log, latest Snapshot) *pruner {
	p := &pruner{ctx: log.Context(), req: req, store: s, catalog: c, log: log, latest: latest}
	for _, old := range slices.Backward(c.snapshots) {
		if old.isFinished() && old.Time.Before(latest.Time) {
			p.earlier = append(p.earlier, old)
		}
	}
	return p
}

func (s Snapshot) isFinished() bool { return s.State == Clean || s.State == Failed }

// Prune removes the snapshots that are not kept, and makes none. It needs no free room.
func Prune(ctx context.Context, req *request.Request, env *job.Env) (result job.Result, report Report, err error) {
	s, err := openStore(string(req.Dest().Path), env.Within)
	if err != nil {
		return result, report, err
	}
	defer s.close()
	if !req.Write.DryRun {
		if err := s.lock(); err != nil {
			return result, report, err
		}
		defer s.dropSpareRecords()
	}
	c, err := s.readCatalog()
	if err != nil {
		return result, report, err
	}
	latest, found := c.newestBy(time.Now())
	if !found {
		return result, report, fmt.Errorf("%s has no finished snapshot that is dated before now, so none is removed", text.Quote(s.path))
	}
	log := event.NewLog(ctx, env.Sink)
	p := newPruner(req, s, c, log, latest)
	p.holdIfMostIsLost(p.countFiles(latest))
	p.findFillers()
	report = p.prune(true)
	return job.Result{Began: true, Summary: log.Close()}, report, ctx.Err()
}

func (c *catalog) newestBy(now time.Time) (Snapshot, bool) {
	const slack = time.Hour // runs in quick succession date their snapshots ahead
	for _, s := range slices.Backward(c.snapshots) {
		if s.isFinished() && s.Time.Before(now.Add(slack)) {
			return s, true
		}
	}
	return Snapshot{}, false
}

// prune follows a snapshot that is finished.
func (r *run) prune(ctx context.Context) {
	made, s := r.report.Made, r.store
	if made.State == Clean && r.result.Summary.Failed > 0 || made.State == Failed && (r.store == nil || r.files == 0) {
		return
	}
	if s == nil {
		if s, _ = openStore(r.path, r.env.Within); s == nil { // the run would make it
			s = &store{path: r.path, dir: -1, control: -1}
		}
		defer s.close()
	}
	log := event.NewLog(ctx, r.env.Sink)
	r.catalog.records[made.id()] = r.record
	if made.State == Clean {
		r.catalog.latest = made.Name()
	}
	p := newPruner(&r.req, s, r.catalog, log, made)
	if made.State == Failed {
		p.findLastCopies(&r.env, r.indexer.unread)
	}
	files := r.files
	if r.store != nil {
		files = p.countFiles(made) // which has the stale ones too
	}
	if highest := p.holdIfMostIsLost(files); highest.Files > files {
		p.change(made, func(r *retained) { r.Peak = highest })
	}
	p.holdForDisks(r.result.AbsentDisks)
	pruned := p.prune(false)
	r.report.Verdicts, r.report.Held = pruned.Verdicts, pruned.Held
	r.result.Summary.Failed += log.Close().Failed
}

func (p *pruner) change(s Snapshot, edit func(*retained)) {
	r := p.catalog.records[s.id()]
	edit(&r.retained)
	if p.catalog.records[s.id()] = r; !slices.Contains(p.unsaved, s.id()) {
		p.unsaved = append(p.unsaved, s.id())
	}
}

func (p *pruner) save() (err error) {
	for len(p.unsaved) > 0 && !p.req.Write.DryRun {
		if err := p.store.writeRecord(p.catalog.records[p.unsaved[0]]); err != nil {
			return err
		}
		p.unsaved = p.unsaved[1:]
	}
	return nil
}

// prune saves the records first if there is room, and otherwise once it has made some. isAlone says that no snapshot was made.
func (p *pruner) prune(isAlone bool) (report Report) {
	if p.req.Snapshot.Release {
		p.release()
	}
	if err := p.save(); err != nil && !isFull(err) {
		p.log.Fail(err)
		return report
	}
	verdicts := p.judge(isAlone)
	var doomed []Snapshot
	for _, v := range verdicts {
		if slices.Contains(v.Reasons, reasonFuture) {
			p.log.Warn(&problem.Problem{Sentence: text.Quote(fsx.Under(p.store.path, v.Name())) + " is dated in the future, so it is kept and not counted; is the clock right?"})
		}
		if held := p.catalog.records[v.id()].Held; held != nil && v.isFinished() && p.req.Snapshot.Keep != (request.Keep{}) {
			report.Held = append(report.Held, held.describe(v.Snapshot))
		}
		if !v.Stays() && !p.req.Write.DryRun {
			doomed = append(doomed, v.Snapshot)
		}
	}
	errs := p.store.remove(p.ctx, doomed, p.req.Copy.Jobs, p.log.Meter())
	for _, v := range verdicts {
		if err := errs[v.Snapshot]; err != nil {
			p.log.Fail(err)
		} else {
			report.Verdicts = append(report.Verdicts, v)
		}
	}
	if err := p.save(); err != nil {
		p.log.Fail(err)
	}
	return report
}

// judge adds to the rules the reasons that protect last copies.
func (p *pruner) judge(isAlone bool) []Verdict {
	c := p.catalog
	others := slices.DeleteFunc(slices.Clone(c.snapshots), func(s Snapshot) bool { return s == p.latest })
	verdicts := retain(p.req.Snapshot.Keep, p.latest, others, func(s Snapshot) bool { return s.State == Clean || c.records[s.id()].Judged })
	needed, latestID := p.needed(), cmp.Or(c.latest, p.latest.id())
	for i := range verdicts {
		switch v := &verdicts[i]; {
		case v.State == Unfinished && isAlone && v.Time.After(p.latest.Time):
			v.add(reasonUnfinished)
		case !v.isFinished():
		case c.records[v.id()].Held != nil:
			v.add(reasonHeld)
		case v.Stays():
		case v.id() == latestID:
			v.add(reasonLastClean)
		case slices.Contains(needed, v.Snapshot):
			v.add(reasonLastCopy)
		}
	}
	return verdicts
}
