package mirror

import (
	"ringsync/internal/core/dest"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// These steps bring the record's history to plan, and keep it current.

// enterPast returns nil in a run that has no memory.
func (r *run) enterPast(listing *source.Listing, parent *directory, copied *dest.Dir) *record.Dir {
	if r.memory == nil {
		return nil
	}
	found := record.Found{
		Stat: &listing.Inode.Stat, IsMount: parent == nil || listing.NewDevice, HasCtime: listing.HasCtime, IsLocal: listing.IsLocal,
		OnCard: listing.OnCard, InCamera: r.cfg.InCamera,
	}
	found.Rules = listing.OwnRules()
	if parent == nil {
		root := r.memory.Enter(nil, found)
		root.NoteCopy(&copied.Found().Stat, nil)
		return root
	}
	found.Name, found.InCamera = listing.Name, plan.IsCameraFolder(listing.Name)
	d := r.memory.Enter(parent.past, found)
	d.NoteCopy(&copied.Found().Stat, &parent.past.DirHistory)
	return d
}

// pastOf returns nil where size and mtime alone decide, or an index does.
func (r *run) pastOf(d *directory, name string) *plan.DirHistory {
	if d.past == nil || r.policy.IsRsync() || r.indexing != nil {
		return nil
	}
	return r.memory.For(d.past, name)
}

// conflict reports one, and whether the entry must stay.
func (r *run) conflict(why problem.Code, d *directory, name string, old *meta.Stat) (stays bool) {
	stays = !r.policy.Existing.OnlyShowConflicts
	r.log.Conflict(why, d.copy, name, stays)
	if why != problem.LinkToItself {
		r.memory.NoteConflict(name, old)
	}
	return stays
}

// staysForConflict is asked of a file whose name a directory needs.
func (w *worker) staysForConflict(listing *source.Listing, parent *directory, old *meta.Stat) bool {
	r, e := w.run, dest.Entry{Dir: parent.copy, Name: listing.Name}
	w.facts = plan.Facts{
		Source: &listing.Inode, Copy: &plan.Copy{Inode: plan.Inode{Stat: *old}}, FS: parent.copy.Traits(false), Name: e.Name, Past: r.pastOf(parent, e.Name),
	}
	why, need := plan.FindConflict(r.policy, &w.facts)
	for ; need.Any(); why, need = plan.FindConflict(r.policy, &w.facts) {
		w.writer.Learn(e, &w.facts, need.Copy, nil)
	}
	return why != problem.None && !e.Dir.IsTorn(e.Name) && r.conflict(why, parent, e.Name, old)
}

// noteTrue follows each name that is left with a true copy. old is what it had before, if anything.
func (w *worker) noteTrue(t *task, n *name, old *offer, isNew bool) {
	r, src, past := w.run, &t.inode().Stat, n.at.dir.past
	w.addToIndex(t, n)
	if n.isTrue = true; past == nil || !src.IsFile() {
		return
	}
	e := w.entry(n, 0)
	if old != nil {
		r.memory.NoteSettled(e.Name, &old.copy.Inode.Stat)
	}
	isNative := e.Dir.Traits(false).Native
	isBornNow := isNew && t.extra == nil && src.Size < dest.LargeFile && r.tree.References() == 0 && (old == nil || !r.policy.Patches(&old.copy))
	isKept := !isNew && old != nil
	isAsLeft := isKept && past.Checked && old.copy.Inode.Stat.Mtime == src.Mtime && plan.InstantOf(old.copy.Inode.Stat.Ctime) <= past.Last.End
	if isKept && !isAsLeft && isNative && past.HasCtime && past.IsOutsideRuns(old.copy.Inode.Stat.Ctime) {
		var found plan.Copy
		if w.writer.Learn(e, &plan.Facts{Copy: &found}, plan.Birth, nil); past.IsOutsideRuns(found.Born) {
			r.memory.NoteAdopted(found.Born)
		}
	}
	switch {
	case isAsLeft, isBornNow && isNative && plan.IsBefore(src.Mtime, r.memory.Start()):
	case r.memory.WantsCopy(src.Mtime):
		now := plan.Copy{Inode: plan.Inode{Stat: *src}}
		if !isNative { // which may have rounded the time
			_, _ = w.writer.Look(e, &now.Inode.Stat)
		}
		if mtime := now.Inode.Stat.Mtime; r.memory.WantsCopy(mtime) {
			if w.writer.Learn(e, &plan.Facts{Copy: &now}, plan.Birth, nil); plan.LooksWritten(mtime, now.Born) {
				r.memory.NoteCopy(mtime)
			}
		}
	}
}
