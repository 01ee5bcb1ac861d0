package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// This file gathers the facts for plan's guards, and acts on their verdicts.

// guarded is the destination's root, or a disk that is mounted below it.
type guarded struct {
	path     string // relative to both roots
	namesake string // the name of its source; the root directory has none
	top      plan.Top
	forecast plan.Forecast
	examples []string // of the names that would go
}

// guard refuses a run that looks like a mistake, and asks or warns about a doubtful one.
func (j *job) guard(ctx context.Context) error {
	if j.req.Write.Guards == request.NoGuards || j.env.Pair.IsFile() {
		return nil
	}
	root := j.compareTops(".")
	if deletion := &j.req.Policy.Delete; deletion.When != plan.NotAtAll && j.site.Places.Root.Place.Exists() {
		if err := j.guardDeletion(ctx, append([]*guarded{root}, j.mountedDisks()...)); err != nil {
			return err
		}
	}
	switch {
	case j.req.Write.Guards != request.AllGuards || j.env.Select.List != nil:
	case root.top.InSource == plan.NoNames && !j.req.Policy.Delete.Force:
		j.env.Sink.Warn(problem.At(problem.SourceEmpty, j.source.Spell(0, ".")))
	case root.top.SuggestsMissingName() && root.namesake != "" && !j.hinted:
		j.env.Sink.Warn(j.hint(root))
	}
	return nil
}

func (j *job) hint(g *guarded) *problem.Problem {
	return &problem.Problem{Code: problem.FillsDest, Path: j.spellDest(g.path), Other: g.namesake}
}

func (j *job) spellDest(path string) string {
	spelled := fsx.Under(j.env.Pair.DstDir, path)
	if j.env.Far != nil {
		return j.env.Far.DestHost + spelled
	}
	return spelled
}

// mountedDisks returns the mounts in the destination that the source has a directory for.
func (j *job) mountedDisks() (disks []*guarded) {
	root := j.site.Places.Root.Place.Real
	for _, point := range slices.Compact(slices.Sorted(slices.Values(j.site.Mounts.Below(root)))) {
		path, _ := fsx.Within(root, point)
		if st, err := j.source.Look(path); err == nil && st.IsDir() {
			disks = append(disks, j.compareTops(path))
		}
	}
	return disks
}

// compareTops reads no further than it must. It goes by the source's listing,
// since to look up each of the destination's names there could take a round trip.
func (j *job) compareTops(path string) *guarded {
	g := &guarded{path: path, namesake: j.sourceName(path)}
	root := j.site.Places.Root.Place
	inDest := func(name string) (meta.Stat, error) { return fsx.At(root.Base, fsx.Join(path, name)).Describe() }
	if root.Exists() {
		g.top.InDest, g.top.InBoth = j.amountInDest(path)
	}
	for name, err := range j.source.Names(path) {
		g.top.InSource = g.top.InSource.With(name)
		if err != nil { // the walk reports it
			g.top.InBoth = plan.SomeNames
		} else if g.top.InDest > plan.NoNames {
			if _, err := inDest(name); !errors.Is(err, fs.ErrNotExist) {
				g.top.InBoth = g.top.InBoth.With(name)
			}
		}
		if g.top.InSource == plan.SomeNames && (g.top.InDest == plan.NoNames || g.top.InBoth == plan.SomeNames) {
			break
		}
	}
	if st, err := inDest(g.namesake); root.Exists() && g.namesake != "" && err == nil && st.IsDir() {
		_, err := j.source.Look(fsx.Join(path, g.namesake))
		g.top.HoldsNamesake = errors.Is(err, fs.ErrNotExist)
	}
	return g
}

// amountInDest takes a directory that cannot be listed to share names with its source. The walk reports it.
func (j *job) amountInDest(path string) (amount, inBoth plan.Amount) {
	for name, err := range fsx.Names(j.site.Places.Root.Place.Base, path, false) {
		if err != nil {
			return plan.SomeNames, plan.SomeNames
		}
		entry := fsx.Join(path, name)
		if !fsx.IsTempName(name) && !fsx.IsUnfinishedName(name) && !j.site.Reserved.HasPath(entry, true) && !j.site.Places.AboveOutputs.HasPath(entry, true) {
			amount = amount.With(name)
		}
		if amount == plan.SomeNames {
			break
		}
	}
	return amount, plan.NoNames
}

func (j *job) sourceName(path string) string {
	spelled := j.env.Pair.Src(path)
	if _, name := operand.Split(spelled); name != "" && name != "." && name != ".." {
		return name
	}
	if j.env.Far != nil {
		return j.env.Far.Name
	}
	resolved, _ := operand.Real(spelled)
	_, name := filepath.Split(resolved)
	return name
}

func (j *job) guardDeletion(ctx context.Context, tops []*guarded) error {
	limits := &j.req.Policy.Delete
	canAsk := j.env.Confirm != nil && j.req.Write.Guards == request.AllGuards && !j.req.Write.DryRun && !limits.Force && tops[0].top.InDest > plan.NoNames
	tops = slices.DeleteFunc(tops, func(g *guarded) bool { return limits.Force || !g.top.IsSuspicious() })
	if len(tops) == 0 && !limits.Limited && !canAsk {
		return nil
	}
	summary, err := j.forecast(ctx, tops)
	switch {
	case err != nil:
		return err
	case summary.Unseen != "" && (limits.Limited || slices.ContainsFunc(tops, func(g *guarded) bool { return g.top.MayRefuse() })):
		return problem.At(problem.CannotCount, summary.Unseen)
	case limits.Limited && summary.Deleted > limits.Max:
		return &problem.Problem{Code: problem.TooMany, Count: summary.Deleted, Limit: limits.Max}
	}

	var doubts []*problem.Problem
	for _, g := range tops {
		verdict := plan.Guard(g.top, g.forecast)
		j.hinted = j.hinted || g.forecast.Renamed > 0 // the trees are related after all
		if verdict.Refuse {
			return problem.Because(problem.Overridable, j.describe(g, verdict.Why))
		}
		if verdict.Why != problem.None && j.req.Write.Guards == request.AllGuards {
			doubts, j.hinted = append(doubts, j.describe(g, verdict.Why)), true
		}
	}
	if canAsk && len(doubts) == 0 && summary.Replacements.LooksSwapped() {
		doubts = append(doubts, j.swapped(summary))
	}
	return j.raise(ctx, doubts, canAsk)
}

// raise asks about each doubt, or if there is nobody to ask, warns of it.
func (j *job) raise(ctx context.Context, doubts []*problem.Problem, canAsk bool) error {
	for _, doubt := range doubts {
		if !canAsk {
			j.env.Sink.Warn(doubt)
		} else if j.confirmed = j.env.Confirm(doubt); !j.confirmed {
			return cmp.Or[error](ctx.Err(), problem.Declined)
		}
	}
	return nil
}

func (j *job) describe(g *guarded, why problem.Code) *problem.Problem {
	p := &problem.Problem{Code: why, Path: j.spellDest(g.path), Other: j.source.Spell(0, g.path), Count: g.forecast.Deleted, Examples: g.examples, Err: j.hint(g)}
	if why == problem.WouldOrphan {
		p.Path = fsx.Under(p.Path, g.namesake)
	}
	return p
}

func (j *job) swapped(s event.Summary) *problem.Problem {
	return &problem.Problem{Code: problem.LooksSwapped, Path: j.spellDest("."), Other: j.source.Spell(0, "."), Count: s.Deleted, Limit: s.Replacements.NewerInDest}
}

// warnIfSwapped comes after a run in which nobody was asked. Looking ahead would cost every run a second walk.
func (j *job) warnIfSwapped(s event.Summary) {
	if j.req.Write.Guards == request.AllGuards && !j.req.Policy.Delete.Force && !j.confirmed && s.Replacements.LooksSwapped() {
		j.env.Sink.Warn(j.swapped(s))
	}
}

// forecast is a silent dry run that reads content only to confirm renames. It fills in each top's forecast.
func (j *job) forecast(ctx context.Context, tops []*guarded) (event.Summary, error) {
	req := j.req
	req.Policy.Compare = plan.Comparison{}
	req.Policy.Delete, req.Policy.NeedSums, req.Watch.Postponed = plan.Deletion{When: plan.After, Force: true}, false, nil
	req.Watch.Since = nil
	if req.Policy.FindRenames != plan.NoRenames && len(tops) == 0 && !j.req.Policy.Delete.Limited { // no guard rests on them
		req.Policy.FindRenames = plan.LikelyRenames
	}
	log := event.NewLog(ctx, event.Sink{Action: func(action event.Action) {
		for _, g := range tops {
			g.count(action)
		}
	}})
	tree, err := dest.Open(dest.Places{Root: j.site.Places.Root}, dest.Config{Writing: request.Writing{DryRun: true}}, &req.Policy, log)
	if err == nil {
		defer tree.Close()
		err = j.mirror(tree, &req, log, nil)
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
	}
	f.DeletesData = f.DeletesData || !renames && !plan.IsJunk(first)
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
