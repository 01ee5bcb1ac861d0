package job

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"ringsync/internal/core/prune"
	"ringsync/internal/core/record"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// This file gathers the facts for plan's guards, and acts on their verdicts.

// guarded is the destination's root, or a disk that is mounted below either root.
type guarded struct {
	path     string // relative to both roots
	namesake string // the name of its source; the root directory has none
	top      plan.Top
	forecast plan.Forecast
	examples []string // of the names that would go
}

// guard refuses a run that looks like a mistake. It returns the judge of the deletions that it has not foreseen.
func (j *job) guard(ctx context.Context) (judge prune.Judge, err error) {
	write, deletion := &j.req.Write, &j.req.Policy.Delete
	if write.Guards == request.NoGuards || j.env.Pair.IsFile() {
		return judge, nil
	}
	root := j.compareTops(".")
	deletes := deletion.When != plan.NotAtAll && j.site.Places.Root.Place.Exists()
	if deletes || root.top.InSource == plan.NoNames || root.top.SuggestsMissingName() {
		j.recall()
	}
	if deletes {
		if judge, err = j.guardDeletion(ctx, root); err != nil {
			return judge, err
		}
	}
	switch isEmpty := root.top.InSource == plan.NoNames && !deletion.Force; {
	case write.Guards != request.AllGuards:
	case isEmpty && write.MustProve:
		return judge, problem.At(problem.NothingToVerify, j.source.Spell(0, "."))
	case !j.past.IsStranger || j.env.Select.List != nil:
	case isEmpty:
		j.env.Sink.Warn(problem.At(problem.SourceEmpty, j.source.Spell(0, ".")))
	case root.top.SuggestsMissingName() && root.namesake != "" && root.forecast.Renamed == 0:
		j.env.Sink.Warn(j.hint(root))
	}
	return judge, nil
}

// recall reads what the records of both machines say of the two trees.
func (j *job) recall() {
	realDest, source := j.site.Places.Root.Place.Real, &j.standing
	last := record.Last(realDest, j.site.IsInTrees)
	isKnown := last.HasFilled(source.Origin.Tree)
	if last.Refusal.Source == source.Origin.Tree {
		j.past.Refused = last.Refusal.Files
	}
	if j.req.Watch.Withheld { // there may be no record
		j.past.Refused = max(j.past.Refused, 1)
	}
	if j.req.Write.Guards != request.OnlyRefusals {
		wentThisWaySince := isKnown && last.Start.Compare(source.FilledFrom.Start) > 0 // both by this machine's clock
		j.past.IsStranger = !isKnown
		j.past.IsReversed = source.FilledFrom.Tree == record.NameTree(realDest) && !wentThisWaySince
	}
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

// mountedDisks returns the mounts in the destination that the source has a directory for, and those in the source that have another disk than before.
func (j *job) mountedDisks() (disks []*guarded) {
	root := j.site.Places.Root.Place.Real
	paths := j.standing.Disks.Strangers(root, j.site.IsInTrees)
	for _, point := range j.site.Mounts.Below(root) {
		path, _ := fsx.Within(root, point)
		paths = append(paths, path)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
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

// guardDeletion looks ahead if there is any cause to, so that a refusal changes nothing. An ordinary run is spared that walk.
func (j *job) guardDeletion(ctx context.Context, root *guarded) (prune.Judge, error) {
	limits, onlyWarns := &j.req.Policy.Delete, j.req.Write.Guards == request.OnlyWarnings
	if limits.Force && !onlyWarns {
		if limits.Limited {
			return prune.Judge{}, j.count(ctx, []*guarded{root}, j.req.Policy.FindRenames, false)
		}
		return prune.Judge{}, nil
	}
	tops := append([]*guarded{root}, slices.DeleteFunc(j.mountedDisks(), func(g *guarded) bool { return !g.top.IsSuspicious() })...)
	isSuspicious := root.top.IsSuspicious() || len(tops) > 1
	past := j.past
	past.IsStranger = past.IsStranger && !onlyWarns // a diff loses nothing by telling late
	switch {
	case root.top.InDest == plan.NoNames && !limits.Limited:
		return prune.Judge{}, nil
	case !isSuspicious && !limits.Limited && !limits.When.IsBefore() && !past.NeedsForecast() && !j.mayLoseMost():
		return prune.Judge{Allows: j.allowsExtras, TrustsLookalikes: true}, nil
	}

	renames := plan.NoRenames
	if limits.Limited {
		renames = j.req.Policy.FindRenames
	}
	if err := j.count(ctx, tops, renames, isSuspicious && !onlyWarns); err != nil {
		return prune.Judge{}, err
	}
	why := j.verdict(tops)
	if why != nil && renames == plan.NoRenames && (why.Code == problem.Unrelated || why.Code == problem.WouldTakeMost) {
		if _, err := j.forecast(ctx, tops, plan.ConfirmedRenames); err != nil { // only now is it worth reading content
			return prune.Judge{}, err
		}
		why = j.verdict(tops)
	}
	switch {
	case why == nil && j.req.Watch.Since != nil:
		return prune.Judge{Allows: j.allowsExtras, TrustsLookalikes: true}, nil
	case why == nil:
	case onlyWarns:
		j.env.Sink.Warn(problem.Because(problem.Foretold, why))
	default:
		if root.forecast.Toll.IsMost(j.past) {
			j.storeRefusal(root.forecast.Toll.Lost)
		}
		return prune.Judge{}, problem.Because(problem.Overridable, why)
	}
	return prune.Judge{}, nil
}

// count makes a forecast, and holds it to the user's limit.
func (j *job) count(ctx context.Context, tops []*guarded, renames plan.RenameSearch, mustSeeAll bool) error {
	limits := &j.req.Policy.Delete
	switch summary, err := j.forecast(ctx, tops, renames); {
	case err != nil:
		return err
	case summary.Unseen != "" && (limits.Limited || mustSeeAll):
		return problem.At(problem.CannotCount, summary.Unseen)
	case limits.Limited && summary.Deleted > limits.Max:
		return &problem.Problem{Code: problem.TooMany, Count: summary.Deleted, Limit: limits.Max}
	}
	return nil
}

// verdict returns nil if nothing is amiss.
func (j *job) verdict(tops []*guarded) *problem.Problem {
	for i, g := range slices.Backward(tops) { // a disk's reason is the more telling
		past := j.past
		if i > 0 { // the record cannot tell which disk is mounted there
			past = plan.Past{IsStranger: true}
		}
		switch why := plan.Guard(g.top, g.forecast, past); why {
		case problem.None:
		case problem.Reversed, problem.WouldTakeMost:
			return j.describeToll(why, g.forecast.Toll)
		default:
			p := &problem.Problem{Code: why, Path: j.spellDest(g.path), Other: j.source.Spell(0, g.path), Count: g.forecast.Deleted, Examples: g.examples, Err: j.hint(g)}
			if why == problem.WouldOrphan {
				p.Path = fsx.Under(p.Path, g.namesake)
			}
			return p
		}
	}
	return nil
}

func (j *job) describeToll(why problem.Code, toll plan.Toll) *problem.Problem {
	return &problem.Problem{Code: why, Path: j.spellDest("."), Other: j.source.Spell(0, "."), Count: toll.Lost, Limit: toll.Lost + toll.Kept}
}

// allowsExtras is the last guard, for a loss that nothing foretold. It comes after the copying.
func (j *job) allowsExtras(extras prune.Census) bool {
	toll := j.tollOf(&j.found, extras)
	why := j.describeToll(problem.WouldTakeMost, toll)
	switch {
	case !toll.IsMost(j.past):
		return true
	case j.req.Write.Guards == request.OnlyWarnings:
		j.log.Warn(problem.Because(problem.Foretold, why))
		return true
	case j.req.Watch.Since != nil: // only a round over the whole tree can tell
		j.log.Count(func(s *event.Summary) { s.MissedNames, s.AddedAhead = true, extras.Added-extras.Renamed })
	default:
		j.storeRefusal(toll.Lost)
		j.log.Count(func(s *event.Summary) { s.Withheld = true })
		j.log.Fail(problem.Because(problem.Withheld, why))
	}
	return false
}

// storeRefusal takes 0 once the deletions have been let through.
func (j *job) storeRefusal(files int64) {
	if !j.req.Write.DryRun && files != j.past.Refused {
		record.SetRefusal(j.site.Places.Root.Place.Real, j.site.IsInTrees, record.Refusal{Source: j.standing.Origin.Tree, Files: files})
	}
}
