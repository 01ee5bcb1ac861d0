package prune

import (
	"errors"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/walk"
)

// RemoveDirectory removes a directory whose name the source now uses for
// something else. Check has allowed it; each entry in it is checked again.
func (p *Pruner) RemoveDirectory(w *dest.Writer, parent *Dir, name string) error {
	opened, err := parent.Dest.OpenDir(name)
	if err != nil {
		return err
	}
	return p.removeOpened(w, parent, opened)
}

func (p *Pruner) removeOpened(w *dest.Writer, parent *Dir, opened *dest.Dir) error {
	defer opened.Release()
	if p.policy.Delete.When == plan.NotAtAll { // it was found empty
		opened.EndUse()
	} else if !p.empty(w, p.enterToRemove(parent, opened, true), true) {
		return problem.HoldsProtected
	}
	return opened.RemoveDir()
}

func (p *Pruner) enterToRemove(parent *Dir, opened *dest.Dir, inTheWay bool) *Dir {
	d := p.Enter(parent, opened)
	if p.policy.Explain {
		d.removal = event.Removal{Depth: parent.removal.Depth + 1, InTheWay: inTheWay || parent.removal.InTheWay}
	}
	return d
}

// removeAll deletes entries of d with all below them, and reports whether every
// one is gone. d is closed while it descends, so depth costs no descriptors.
// early says that the copy has yet to judge the other names of what is removed.
func (p *Pruner) removeAll(w *dest.Writer, d *Dir, names []string, early bool) bool {
	gone := 0
	var subdirs []string
	err := d.Dest.With(func(int) error {
		for _, name := range names {
			if p.log.Stopped() {
				break
			}
			var st meta.Stat
			found, err := w.Look(dest.Entry{Dir: d.Dest, Name: name}, &st)
			if found {
				err = p.Check(d, name, &st, plan.Extra)
			}
			switch {
			case err != nil:
				p.reportKept(d, name, err)
			case !found:
				gone++
			case p.protection.Pointers.Reach(d.Dest, name):
				p.log.Conflict(problem.LinkToItself, d.Dest, name, true)
			case st.IsDir():
				subdirs = append(subdirs, name)
			case p.removeEntry(w, d, name, &st, early):
				gone++
			}
		}
		return nil
	})
	if err != nil {
		d.Dest.Fail("open", "", err)
	}
	for _, name := range subdirs {
		if !p.log.Stopped() && p.removeTree(w, d, name, early) {
			gone++
		}
	}
	return gone == len(names)
}

func (p *Pruner) conflictOf(w *dest.Writer, d *Dir, name string, st *meta.Stat) problem.Code {
	history, found := p.protection.History, plan.Copy{Inode: plan.Inode{Stat: *st}}
	if history == nil {
		return problem.None
	}
	why, need := history.ConflictInDeleting(name, &found)
	if need.Any() {
		w.Learn(dest.Entry{Dir: d.Dest, Name: name}, &plan.Facts{Copy: &found}, need.Copy, nil)
		why, _ = history.ConflictInDeleting(name, &found)
	}
	if why == problem.None || d.Dest.IsTorn(name) {
		return problem.None
	}
	return why
}

func (p *Pruner) reportKept(d *Dir, name string, err error) {
	switch why, isRule := errors.AsType[problem.Code](err); {
	case !isRule:
		d.Dest.Fail("delete", name, err)
	case why == problem.MayBeOnlyCopy:
		p.reportSpared()
	}
}

func (p *Pruner) removeEntry(w *dest.Writer, d *Dir, name string, st *meta.Stat, early bool) (gone bool) {
	if early {
		p.tree.RememberLinks(st)
	}
	if p.renamed.takeName(st.ID) {
		return p.finishRename(d.Dest, name, func() error { return d.Dest.RemoveRenamed(name, st) })
	}
	if why := p.conflictOf(w, d, name, st); why != problem.None {
		p.log.Conflict(why, d.Dest, name, true)
		return false
	}
	return p.delete(d.Dest, name, st, d.removal, func() error { return d.Dest.Remove(name, st) }) && !p.tree.StaysAsBackup(name)
}

func (p *Pruner) removeTree(w *dest.Writer, parent *Dir, name string, early bool) (gone bool) {
	opened, err := parent.Dest.OpenDir(name)
	if err != nil {
		parent.Dest.Fail("open", name, err)
		return false
	}
	defer opened.Release()
	if p.empty(w, p.enterToRemove(parent, opened, false), early) {
		if p.renamed.isEmptied(opened) {
			return p.finishRename(opened, "", opened.RemoveDir)
		}
		return p.delete(opened, "", &opened.Found().Stat, parent.removal, opened.RemoveDir)
	}
	if p.policy.Explain && !p.log.Stopped() {
		p.log.Act(event.Action{Verb: event.NotEmpty, Removal: parent.removal}, opened, "")
	}
	return false
}

// perishing rules spare less in a directory that is itself being deleted.
type perishing interface{ WithoutPerishable() walk.Filter }

// empty closes an open directory, deletes what it holds, and reports whether that was all of it.
func (p *Pruner) empty(w *dest.Writer, d *Dir, early bool) bool {
	if p.protection.Rules != nil {
		if rules, ok := p.rulesIn(d).(perishing); ok {
			d.rules = rules.WithoutPerishable()
		}
	}
	contents, err := w.Examine(d.Dest, nil, true, true)
	d.Dest.EndUse()
	if err != nil {
		d.Dest.Fail("list", "", err)
		return false
	}
	// A directory above the backups or the manifest stays even while it is empty.
	return p.removeRulesLast(w, d, contents.Extras, early) && !contents.Busy && !p.protection.AboveOutputs.Has(d.Dest, "")
}

// delete makes one deletion within the limit. Even where that was checked
// before the run, a source that is being emptied could outrun it.
func (p *Pruner) delete(d *dest.Dir, name string, st *meta.Stat, removal event.Removal, remove func() error) bool {
	limits, allowed := &p.policy.Delete, false
	p.log.Count(func(s *event.Summary) {
		if allowed = !limits.Limited || s.Deleted < limits.Max; allowed {
			s.Deleted++
		} else {
			s.OverMax++
		}
	})
	if !allowed {
		if !p.policy.IsRsync() {
			p.log.Stop(&problem.Problem{Code: problem.DeletionLimit, Limit: limits.Max})
		}
		return false
	}
	if err := remove(); err != nil {
		p.log.Count(func(s *event.Summary) { s.Deleted-- })
		d.Fail("delete", name, err)
		return false
	}
	p.log.Meter().Remove()
	p.log.Act(event.Action{Verb: event.Delete, Type: st.Type(), Change: plan.Replacing(st), Removal: removal}, d, name)
	return true
}
