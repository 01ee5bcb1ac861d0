package mirror

import (
	"errors"
	"io/fs"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/prune"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// directory is a source directory's counterpart in the destination.
type directory struct {
	copy    *dest.Dir
	prune   *prune.Dir
	past    *record.Dir     // nil in a run without memory
	clashes map[string]bool // source names that would land on another's entry
	// For a run that keeps an index.
	path     string
	hasCtime bool
}

func (d *directory) Path() string { return d.copy.Path() }

func (r *run) newDirectory(parent *directory, opened *dest.Dir) *directory {
	var above *prune.Dir
	if parent != nil {
		above = parent.prune
	}
	d := &directory{copy: opened, prune: r.pruner.Enter(above, opened)}
	r.pruner.NoteCopy(d.prune)
	return d
}

// Enter finds or makes the copy of a source directory, and leaves it open.
func (w *worker) Enter(listing *source.Listing, above source.Dir) source.Dir {
	r := w.run
	parent, _ := above.(*directory)
	if r.skip != nil && r.skip(listing) {
		return nil
	}
	isForeign, isWay := parent == nil && r.cfg.RootIsForeign, r.policy.IsOnlyAWay(listing.Implied)
	if !isForeign && !isWay {
		r.log.Found(&listing.Inode.Stat)
	}
	opened, old := w.openCopy(listing, parent)
	if opened == nil {
		if parent != nil {
			parent.past.Unsettle()
		}
		r.noteUnexamined(listing.Tree, listing.Path)
		return nil
	}
	r.crew.done.Add(bytesPerFile)
	if listing.Modeless {
		opened.NoteModeless()
	}
	d := r.newDirectory(parent, opened)
	d.past = r.enterPast(listing, parent, opened)
	if !isWay && (opened.State() != dest.Existing || r.pruner.MayChange(d.prune) == nil) {
		w.planDirectory(listing, d, old, isForeign)
	}
	w.noteCoverage(listing, d, parent == nil)
	if opened.State() != dest.Existing && r.copiesAllThatIsNew() && !r.renames.collecting {
		listing.Expect = source.ToFetch
	}

	if err := w.examine(listing, d, r.policy.Delete.When.IsAfter()); err != nil {
		r.noteUnexamined(listing.Tree, listing.Path)
		d.past.Unsettle()
		w.Visited(d)
		w.Leave(d)
		return nil
	}
	r.indexing.addDirectory(d, listing)
	w.writer.Arrive(dest.Entry{Dir: opened}, listing.Tree, "", &listing.Inode.Stat, opened.State() == dest.Existing)
	return d
}

// Visited ends the walk's own use of the descriptor.
func (w *worker) Visited(d source.Dir) { d.(*directory).copy.EndVisit() }

// Leave ends the walk's own hold.
func (w *worker) Leave(d source.Dir) { d.(*directory).copy.Release() }

// openCopy returns nil for a directory that is passed over, or has failed. old is what had its name, if anything.
func (w *worker) openCopy(listing *source.Listing, parent *directory) (opened *dest.Dir, old *meta.Stat) {
	if parent == nil {
		root, err := w.writer.OpenRoot()
		if err != nil {
			w.run.tree.FailRoot(err)
			return nil, nil
		}
		return root, nil
	}
	if w.clashes(parent, listing.Name) {
		return nil, nil
	}
	err := parent.copy.With(func(int) (err error) {
		if old, err = w.lookAtSubdirectory(parent, listing.Name); err == nil {
			opened, err = w.openSubdirectory(listing, parent, old)
		}
		return err
	})
	if err != nil {
		parent.copy.Fail("mkdir", listing.Name, err)
		return nil, nil
	}
	return opened, old
}

func (w *worker) lookAtSubdirectory(parent *directory, name string) (*meta.Stat, error) {
	if w.run.pruner.IsSource(parent.prune, name) {
		return nil, problem.IsSource
	}
	if parent.copy.State() != dest.Existing {
		return nil, nil
	}
	old := &meta.Stat{}
	if found, err := w.writer.Look(dest.Entry{Dir: parent.copy, Name: name}, old); !found {
		return nil, err
	}
	return old, nil
}

// openSubdirectory sees to it that a directory, not a symlink to one, stands at the name.
func (w *worker) openSubdirectory(listing *source.Listing, parent *directory, old *meta.Stat) (*dest.Dir, error) {
	r, name, src := w.run, listing.Name, &listing.Inode.Stat
	if w.followsLink(listing, parent, old) {
		return parent.copy.OpenLinkedDir(name)
	}
	switch decision := plan.AdmitDirectory(r.policy, src, old, listing.Implied, old != nil && !old.IsDir() && !listing.HasSelected()); decision.Op {
	case plan.Skip:
		verb := event.SkipNew
		if old != nil {
			verb = event.SkipExisting
		}
		r.log.Leave(event.Action{Verb: verb, Type: meta.Directory}, parent.copy, name)
		return nil, nil
	case plan.Refuse:
		return nil, decision.Why
	case plan.Keep:
		parent.copy.Settle(name)
		return parent.copy.OpenDir(name)
	}
	if err := r.pruner.MayChange(parent.prune); err != nil {
		return nil, err
	}
	mode, stages := r.policy.MkdirMode(src.Mode), r.copiesAllThatIsNew() && !r.renames.collecting && r.policy.Keep.Keeps(meta.Mode)
	if r.policy.IsOnlyAWay(listing.Implied) {
		mode, stages = 0o777, false
	}
	if old != nil {
		if r.cfg.IsRoot(listing.Path) && isUsersLink(old, r.pastOf(parent, name)) {
			return nil, problem.LinkAtRoot
		}
		if err := r.pruner.Check(parent.prune, name, old, plan.InTheWay); err != nil {
			return nil, err
		}
		if w.staysForConflict(listing, parent, old) {
			return nil, nil
		}
		r.tree.RememberLinks(old)
		return parent.copy.ReplaceByDir(name, old, mode, stages && listing.Files > 0)
	}
	parent.copy.Settle(name)
	if stages && listing.Files >= worthStaging {
		return parent.copy.StageDir(name)
	}
	return parent.copy.MakeDir(name, mode)
}

// isUsersLink reports a symlink that is not known to be the copy of one that the source had. It may say where the copy belongs.
func isUsersLink(old *meta.Stat, past *plan.DirHistory) bool {
	isCopy := past != nil && past.Runs.Has(plan.InstantOf(old.Ctime)) && !plan.LooksWritten(old.Mtime, old.Ctime)
	return old.Type() == meta.Symlink && !isCopy
}

// worthStaging is the number of files from which staging their directory saves more calls than it costs.
const worthStaging = 3

func (r *run) copiesAllThatIsNew() bool { return r.tree.References() == 0 && !r.policy.Skip.New }

// planDirectory decides what metadata the directory gets when all in it is done.
func (w *worker) planDirectory(listing *source.Listing, d *directory, old *meta.Stat, isForeign bool) {
	r := w.run
	if isForeign {
		d.copy.Follow(&plan.DirectoryPlan{AllowedMeanwhile: ^uint32(0)})
		return
	}
	facts := plan.DirectoryFacts{New: d.copy.State() != dest.Existing, Unsettable: d.copy.Unsettable()}
	w.facts = plan.Facts{Source: w.modelFor(listing, d.copy), Copy: &plan.Copy{Inode: *d.copy.Found()}, FS: d.copy.Traits(false)}
	decided := plan.Directory(r.policy, &w.facts, facts)
	for ; decided.Need.Any(); decided = plan.Directory(r.policy, &w.facts, facts) {
		w.writer.Learn(dest.Entry{Dir: d.copy, Name: "."}, &w.facts, decided.Need.Copy, &decided.Want)
	}
	d.copy.Follow(&decided)
	r.log.LoseAgain(decided.Unkept, d.copy, "")
	action := event.Action{Verb: event.Current, Change: plan.Change{Basis: plan.InDest, Aspects: decided.Shortfall}}
	if r.policy.Explain {
		action.Source = listing.Inode.Stat
	}
	switch {
	case facts.New:
		action.Verb, action.Change = event.Mkdir, w.explainNewDirectory(listing, d, old)
		r.log.Act(action, d.copy, "")
	case decided.Shortfall != 0:
		action.Verb = event.Repair
		r.log.Act(action, d.copy, "")
	default:
		r.log.Leave(action, d.copy, "")
	}
}

// explainNewDirectory compares a directory that the run makes with the references'.
func (w *worker) explainNewDirectory(listing *source.Listing, d *directory, old *meta.Stat) plan.Change {
	r, closest := w.run, plan.Replacing(old)
	for reference := 1; r.policy.Explain && reference <= r.tree.References(); reference++ {
		e := dest.Entry{Dir: d.copy, Name: ".", Reference: reference}
		w.facts = plan.Facts{Source: &listing.Inode, Copy: &plan.Copy{InReference: true}, FS: d.copy.Traits(false)}
		if found, _ := w.writer.Look(e, &w.facts.Copy.Inode.Stat); !found {
			continue
		}
		change, need := plan.Explain(r.policy, &w.facts)
		for ; need.Any(); change, need = plan.Explain(r.policy, &w.facts) {
			w.writer.Learn(e, &w.facts, need.Copy, nil)
		}
		if change.IsCloserThan(closest) {
			closest = change
		}
	}
	return closest
}

// noteCoverage tells of a directory that is copied without its content.
func (w *worker) noteCoverage(listing *source.Listing, d *directory, isRoot bool) {
	r := w.run
	if r.cfg.Since == nil && listing.IsMarkedRoot() {
		r.log.WarnOnce(problem.At(problem.SourceMarked, r.source.Spell(listing.Tree, listing.Path)))
	}
	switch listing.Coverage {
	case source.OtherVolume:
		r.log.Warn(problem.At(problem.SubvolumeSkipped, r.source.Spell(listing.Tree, listing.Path)))
		fallthrough
	case source.OtherMount:
		r.log.Act(event.Action{Verb: event.SkipMount}, d.copy, "")
	case source.Listed:
		if !isRoot && r.cfg.Since == nil && !listing.HasSelected() && !listing.Entries.IsEmpty() {
			r.log.WarnOnce(problem.At(problem.ListedButEmpty, listing.Path))
		}
	}
}

// examine looks at what the directory holds already, and with findExtras, notes what is to be deleted.
func (w *worker) examine(listing *source.Listing, d *directory, findExtras bool) error {
	r := w.run
	r.pruner.Follow(d.prune, listing.Rules)
	isWhole, extrasGo := listing.Coverage == source.Whole, findExtras
	// A rename changes the time of the directory that it is from.
	findExtras = (extrasGo || r.renames.collecting && !d.copy.HasSourceTime()) && isWhole && r.pruner.WantsExtras(d.prune)
	contents, err := w.writer.Examine(d.copy, listing.Entries, isWhole, findExtras)
	if err != nil {
		d.copy.Fail("list", "", err)
		return err
	}
	if r.cfg.Rename == "" {
		d.clashes = contents.Clashes
	}
	if findExtras {
		r.pruner.NoteExtras(d.prune, d.prune.WithoutLeftOut(contents.Extras, listing.Entries))
	}
	for name, spelled := range contents.Respelled {
		w.respell(d, spelled, name, findExtras && extrasGo)
	}
	return nil
}

// respell deals with an entry that a source name reaches under another spelling. If the
// rules keep it, the source name fails. Otherwise, where extras go, it gets the source's spelling.
func (w *worker) respell(d *directory, from, to string, extrasGo bool) {
	var st meta.Stat
	if found, _ := w.writer.Look(dest.Entry{Dir: d.copy, Name: from}, &st); !found {
		return
	}
	why := w.run.pruner.Check(d.prune, from, &st, plan.Extra)
	if errors.Is(why, problem.Excluded) && d.clashes != nil {
		d.clashes[to] = true
	}
	if why != nil || !extrasGo {
		return
	}
	if err := d.copy.Respell(from, to); err != nil {
		d.copy.Fail("rename", from, err)
		return
	}
	w.run.log.Act(event.Action{Verb: event.Repair, Type: st.Type(), Change: plan.Change{Basis: plan.InDest}}, d.copy, to)
}

// clashes fails a source name that would land on another's entry.
func (w *worker) clashes(d *directory, name string) bool {
	if d.clashes[name] {
		d.past.Unsettle()
		w.run.log.Fail(&fs.PathError{Op: "create", Path: d.copy.Spell(name), Err: problem.NameClash})
	}
	return d.clashes[name]
}
