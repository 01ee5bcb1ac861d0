package job

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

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

// guarded is a root, or a disk that is mounted below one in either tree.
type guarded struct {
	root     *root
	path     string // in both trees
	namesake string // the name of its source; the root directory has none
	top      plan.Top
	forecast plan.Forecast
	examples []string // of the names that would go
}

func (g *guarded) isRoot() bool { return g.path == g.root.path }

// guard refuses a run that looks like a mistake. It returns the judge of the deletions that it has not foreseen.
func (j *job) guard(ctx context.Context) (judge prune.Judge, err error) {
	write, deletion := &j.req.Write, &j.req.Policy.Delete
	if write.Guards == request.NoGuards || j.env.Pair.IsFile() {
		return judge, nil
	}
	deletes := deletion.When != plan.NotAtAll && j.site.Places.Root.Place.Exists()
	roots := make([]*guarded, len(j.roots))
	j.forEachRoot(func(i int, r *root) {
		g := j.compareTops(r.path)
		if roots[i] = g; deletes || g.top.InSource == plan.NoNames || g.top.SuggestsMissingName() {
			j.recall(r)
		}
	})
	if deletes {
		if judge, err = j.guardDeletion(ctx, roots); err != nil {
			return judge, err
		}
	}
	isEmpty := func(g *guarded) bool { return g.top.InSource == plan.NoNames && !deletion.Force }
	hasOthers := len(j.env.Select.Tops.All()) > len(roots) || slices.ContainsFunc(roots, func(g *guarded) bool { return !isEmpty(g) })
	for _, g := range roots {
		switch {
		case write.Guards != request.AllGuards:
		case write.MustProve && !hasOthers:
			return judge, problem.At(problem.NothingToVerify, j.source.Spell(0, g.path))
		case !g.root.past.IsStranger || j.env.Select.List != nil || j.hasSeveral() && !j.env.Select.Selects(g.path, true):
		case isEmpty(g):
			j.env.Sink.Warn(problem.At(problem.SourceEmpty, j.source.Spell(0, g.path)))
		case g.top.SuggestsMissingName() && g.namesake != "" && g.forecast.Renamed == 0 && !j.hasSeveral():
			j.env.Sink.Warn(j.hint(g))
		}
	}
	return judge, nil
}

// recall reads what the records of both machines say of a source and its copy.
func (j *job) recall(r *root) {
	source, last := &r.standing, record.Last(r.realCopy, j.site.IsInTrees)
	isKnown := last.HasFilled(source.Origin.Tree)
	if last.Refusal.Source == source.Origin.Tree {
		r.past.Refused = last.Refusal.Files
	}
	if j.req.Watch.Withheld { // there may be no record
		r.past.Refused = max(r.past.Refused, 1)
	}
	if j.req.Write.Guards != request.OnlyRefusals {
		wentThisWaySince := isKnown && last.Start.Compare(source.FilledFrom.Start) > 0 // both by this machine's clock
		r.past.IsStranger = !isKnown
		r.past.IsReversed = source.FilledFrom.Tree == record.NameTree(r.realCopy) && !wentThisWaySince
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
		if st, err := j.source.Look(path); err == nil && st.IsDir() && j.rootOf(path) != nil {
			disks = append(disks, j.compareTops(path))
		}
	}
	return disks
}

// compareTops reads no further than it must. It goes by the source's listing,
// since to look up each of the destination's names there could take a round trip.
func (j *job) compareTops(path string) *guarded {
	g := &guarded{root: j.rootOf(path), path: path, namesake: j.sourceName(path)}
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
		g.top.HoldsNamesake = errors.Is(err, fs.ErrNotExist) || g.isRoot() && j.isCopiedBelow(g)
	}
	return g
}

// isCopiedBelow reports that the namesake is the source's own copy, as when a glob has shrunk to one name.
// Only the records can tell, if the source has an entry of that name too.
func (j *job) isCopiedBelow(g *guarded) bool {
	hasFilled := func(realDir string) bool {
		last := record.Last(realDir, j.site.IsInTrees)
		return last.HasFilled(g.root.standing.Origin.Tree)
	}
	return hasFilled(filepath.Join(g.root.realCopy, g.namesake)) && !hasFilled(g.root.realCopy)
}

// guardFileSources refuses to delete a directory for a source that is a file. No root's guard covers that.
func (j *job) guardFileSources() error {
	for _, top := range j.env.Select.Tops.All() {
		if top.IsDir || !j.env.Select.Selects(top.Name, false) {
			continue
		}
		if amount, _ := j.amountInDest(top.Name); amount == plan.NoNames {
			continue
		}
		why := &problem.Problem{Code: problem.FileForDir, Path: j.spellDest(top.Name), Other: j.source.Spell(0, top.Name)}
		if j.req.Write.Guards != request.OnlyWarnings {
			return problem.Because(problem.Overridable, why)
		}
		j.env.Sink.Warn(problem.Because(problem.Foretold, why))
	}
	return nil
}

// amountInDest takes a directory that cannot be listed to share names with its source. The walk reports it.
func (j *job) amountInDest(path string) (amount, inBoth plan.Amount) {
	for name, err := range fsx.Names(j.site.Places.Root.Place.Base, path, false) {
		if problem.IsErrno(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP) && j.env.Select.Tops.Has(path) { // it has no copy yet
			break
		}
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
func (j *job) guardDeletion(ctx context.Context, roots []*guarded) (prune.Judge, error) {
	limits, onlyWarns := &j.req.Policy.Delete, j.req.Write.Guards == request.OnlyWarnings
	if limits.Force && !onlyWarns {
		if limits.Limited {
			return prune.Judge{}, j.count(ctx, roots, j.req.Policy.FindRenames, false)
		}
		return prune.Judge{}, nil
	}
	if err := j.guardFileSources(); err != nil {
		return prune.Judge{}, err
	}
	tops := slices.Concat(roots, slices.DeleteFunc(j.mountedDisks(), func(g *guarded) bool { return !g.top.IsSuspicious() }))
	isSuspicious := slices.ContainsFunc(tops, func(g *guarded) bool { return g.top.IsSuspicious() })
	filled := slices.DeleteFunc(slices.Clone(roots), func(g *guarded) bool { return g.top.InDest == plan.NoNames })
	late := prune.Judge{Allows: j.allowsExtras, TrustsLookalikes: true, ByTop: j.hasSeveral()}
	switch {
	case len(filled) == 0 && !limits.Limited:
		return prune.Judge{}, nil
	case !isSuspicious && !limits.Limited && !limits.When.IsBefore() && !slices.ContainsFunc(filled, func(g *guarded) bool {
		past := g.root.past
		past.IsStranger = past.IsStranger && !onlyWarns // a diff loses nothing by telling late
		return past.NeedsForecast() || j.mayLoseMost(g.root)
	}):
		return late, nil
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
		return late, nil
	case why == nil:
	case onlyWarns:
		j.env.Sink.Warn(problem.Because(problem.Foretold, why))
	default:
		for _, g := range roots {
			if g.forecast.Toll.IsMost(g.root.past) {
				j.storeRefusal(g.root, g.forecast.Toll.Lost)
			}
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
	for _, g := range slices.Backward(tops) { // a disk's reason is the more telling
		past := g.root.past
		if !g.isRoot() { // the record cannot tell which disk is mounted there
			past = plan.Past{IsStranger: true}
		}
		switch why := plan.Guard(g.top, g.forecast, past); why {
		case problem.None:
		case problem.Reversed, problem.WouldTakeMost:
			return j.describeToll(why, g.root, g.forecast.Toll)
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

func (j *job) describeToll(why problem.Code, r *root, toll plan.Toll) *problem.Problem {
	return &problem.Problem{Code: why, Path: j.spellDest(r.path), Other: j.source.Spell(0, r.path), Count: toll.Lost, Limit: toll.Lost + toll.Kept}
}

// allowsExtras is the last guard, for a loss that nothing foretold. It comes after the copying.
func (j *job) allowsExtras(extras prune.Census) bool {
	allows := true
	for _, r := range j.roots {
		toll := j.tollOf(r, &j.found, extras)
		why := j.describeToll(problem.WouldTakeMost, r, toll)
		switch {
		case !toll.IsMost(r.past):
		case j.req.Write.Guards == request.OnlyWarnings:
			j.log.Warn(problem.Because(problem.Foretold, why))
		case j.req.Watch.Since != nil: // only a round over the whole tree can tell
			j.log.Count(func(s *event.Summary) { s.MissedNames, s.AddedAhead = true, extras.Added-extras.Renamed })
			return false
		default:
			j.storeRefusal(r, toll.Lost)
			j.log.Count(func(s *event.Summary) { s.Withheld = true })
			j.log.Fail(problem.Because(problem.Withheld, why))
			allows = false
		}
	}
	return allows
}

// storeRefusal takes 0 once the deletions have been let through.
func (j *job) storeRefusal(r *root, files int64) {
	if !j.req.Write.DryRun && files != r.past.Refused {
		record.SetRefusal(r.realCopy, j.site.IsInTrees, record.Refusal{Source: r.standing.Origin.Tree, Files: files})
	}
}
