package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/prune"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// tally counts what one walk finds in the source.
type tally struct {
	files   int64
	changed meta.Time // the latest ctime
}

func (t *tally) add(st *meta.Stat) {
	if st.IsFile() {
		t.files++
	}
	if st.Ctime.Compare(t.changed) > 0 {
		t.changed = st.Ctime
	}
}

// tollOf may be called once the source has been listed.
func (j *job) tollOf(r *root, found *tally, all prune.Census) plan.Toll {
	files, extras := found.files, j.censusOf(r, all)
	if j.hasSeveral() {
		files = r.listed.Load()
	}
	return plan.Toll{Lost: extras.Lost, Kept: max(files-extras.Added+extras.Renamed-j.req.Watch.AddedAhead, 0)}
}

func (j *job) censusOf(r *root, all prune.Census) prune.Census {
	if !j.hasSeveral() {
		return all
	}
	return *cmp.Or(all.ByTop[r.path], &prune.Census{})
}

// forecast is a silent dry run that reads content only to confirm renames. It fills in each top's forecast.
func (j *job) forecast(ctx context.Context, tops []*guarded, renames plan.RenameSearch) (event.Summary, error) {
	req := j.req
	if renames != plan.NoRenames {
		renames = plan.RenamesOfExtras
	}
	req.Policy.Compare, req.Policy.FindRenames, req.Policy.NeedSums = plan.Comparison{}, renames, false
	req.Policy.Delete, req.Watch = plan.Deletion{When: plan.After, Force: true}, request.Watching{}
	below, knowsAll := map[*root][]*guarded{}, true
	for _, g := range tops {
		g.forecast, g.examples = plan.Forecast{}, nil
		below[g.root], knowsAll = append(below[g.root], g), knowsAll && (!g.root.past.IsStranger || g.top.InDest == plan.NoNames)
	}
	var found tally
	meter := j.log.Meter()
	defer meter.Enter(event.Surveying)()
	log := event.NewLog(ctx, event.Sink{Found: func(st *meta.Stat) { found.add(st); meter.Survey() }, Action: func(action event.Action) {
		path := action.Path
		if action.Verb == event.Rename {
			path = action.LinkedTo
		}
		for _, g := range below[j.rootOf(path)] {
			g.count(action)
		}
	}})
	note := prune.Judge{TrustsLookalikes: knowsAll, ByTop: j.hasSeveral(), Allows: func(extras prune.Census) bool {
		for _, g := range tops {
			if r := g.root; g.isRoot() && j.req.Watch.Since == nil {
				g.forecast.Toll = j.tollOf(r, &found, extras)
				g.forecast.OnlyDestChanged = found.changed.Compare(r.standing.FilledAt) <= 0 && j.censusOf(r, extras).Changed.Compare(r.standing.FilledFrom.Start) > 0
			}
		}
		return true
	}}
	tree, err := dest.Open(dest.Places{Root: j.site.Places.Root}, dest.Config{Writing: request.Writing{DryRun: true}}, &req.Policy, log)
	if err == nil {
		defer tree.Close()
		err = j.mirror(tree, &req, log, nil, note)
	}
	return log.Close(), cmp.Or(err, ctx.Err())
}

func (g *guarded) count(action event.Action) {
	const mostExamples = 5
	renames := action.Verb == event.Rename
	if renames {
		action.Path = action.LinkedTo
	}
	rest, inside := strings.CutPrefix(action.Path, g.path+"/")
	if action.Verb != event.Delete && !renames || !inside && g.path != "." {
		return
	}
	first, _, below := strings.Cut(rest, "/")
	f := &g.forecast
	f.Deleted++
	if renames {
		f.Renamed++
	} else if action.Type != meta.Directory && !plan.IsJunk(first) {
		f.Data++
	}
	f.DeletesNamesake = f.DeletesNamesake || plan.FoldKey(first) == plan.FoldKey(g.namesake)
	if !below {
		if action.Type == meta.Directory {
			first += "/"
		}
		g.examples = append(g.examples, first)
		slices.Sort(g.examples)
		g.examples = g.examples[:min(len(g.examples), mostExamples)]
	}
}

// mayLoseMost asks the source about a few of the destination's files, in one round trip. A yes only costs a
// forecast, and a wrong no only means that the deletions are stopped after the copying instead of before it.
func (j *job) mayLoseMost(r *root) bool {
	const asked = 16
	if j.env.Select.List != nil {
		return false
	}
	files := j.someDestFiles(r.path)
	if !(plan.Toll{Lost: int64(len(files))}).IsMost(r.past) {
		return false
	}
	var missing atomic.Int64
	var asking sync.WaitGroup
	for i := range asked {
		ask := func() {
			if _, err := j.source.Look(files[i*len(files)/asked]); errors.Is(err, fs.ErrNotExist) {
				missing.Add(1)
			}
		}
		if j.env.Far != nil {
			asking.Go(ask)
		} else { // which spares descriptors
			ask()
		}
	}
	asking.Wait()
	return missing.Load() >= asked/4
}

// someDestFiles returns the first files near the top of the destination that are the run's to delete.
func (j *job) someDestFiles(start string) (files []string) {
	const mostEntries, mostInDirectory = 512, 128
	root, rules := j.site.Places.Root.Place.Base, walk.Options{Filter: j.env.Spare}
	top, _ := fsx.At(root, start).Describe()
	for dirs, looked := []string{start}, 0; len(dirs) > 0 && looked < mostEntries; dirs = dirs[1:] {
		last := looked + mostInDirectory
		for name, err := range fsx.Names(root, dirs[0], false) {
			if looked++; err != nil || looked > last {
				break
			}
			path := fsx.Join(dirs[0], name)
			switch st, err := fsx.At(root, path).Describe(); {
			case err != nil, plan.IsJunk(name), j.site.Reserved.HasPath(path, true), !rules.Selects(path, st.IsDir()):
			case st.IsFile():
				files = append(files, path)
			case st.IsDir() && st.ID.Dev == top.ID.Dev:
				dirs = append(dirs, path)
			}
		}
	}
	return files
}
