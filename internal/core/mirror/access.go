package mirror

import (
	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// modelFor returns the metadata that a directory's copy is planned from. That is
// the source's, unless taking it would open the copy to more users than it should.
func (w *worker) modelFor(listing *source.Listing, copied *dest.Dir) *plan.Inode {
	model, found := listing.Inode, copied.Found()
	isRoot, existed := w.run.cfg.IsRoot(listing.Path), copied.State() == dest.Existing
	if copied.IsOfModeless() {
		var old *meta.Stat
		if existed && !found.Stat.IsUnfinishedRoot() {
			old = &found.Stat
		}
		model.Stat.Mode = meta.ForInventedMode(model.Stat.Mode, old, copied.NewMode())
	}
	if !isRoot || !existed || model.Meta().Diff(found.Meta())&^meta.Mtime == 0 {
		return &model
	}
	if owns, closed := w.run.cfg.OwnsRoot(listing.Path); owns {
		left := model.Meta().WithMode(model.Stat.Mode &^ closed)
		model.Stat.Mode, model.Xattrs = left.Mode, left.Xattrs
		return &model
	}
	kept := model.Meta().OnKeptRoot(found.Meta(), func() bool {
		return copied.HoldsOthers(w.run.policy.User.OwnerOfCopy(model.Stat.UID), listing.Entries.IsSelected)
	})
	w.tellOfKeptRoot(listing, copied, &model, kept)
	model.Stat.UID, model.Stat.GID, model.Stat.Mode, model.Xattrs = kept.UID, kept.GID, kept.Mode, kept.Xattrs
	return &model
}

// tellOfKeptRoot speaks only in the first sync, and only of what --adopt-dst would change.
func (w *worker) tellOfKeptRoot(listing *source.Listing, copied *dest.Dir, model *plan.Inode, kept meta.Meta) {
	policy := w.run.policy
	keptInode := plan.Inode{Stat: meta.Stat{Mode: kept.Mode, UID: kept.UID, GID: kept.GID}, Xattrs: kept.Xattrs}
	adopted, left := plan.Wanted(policy, &plan.Facts{Source: model}), plan.Wanted(policy, &plan.Facts{Source: &keptInode})
	aspects := policy.User.Shortfall(adopted, left) & (meta.Owner | meta.Group | meta.Mode | meta.ACL) &^ copied.Unsettable()
	if aspects == 0 || !copied.HoldsLinks() || !listing.HasSelected() {
		return
	}
	for _, name := range w.writer.ListNames(copied) {
		if name != "lost+found" && listing.Entries.IsSelected(name) {
			return
		}
	}
	w.run.log.WarnOnce(&problem.Problem{Code: problem.RootKept, Path: copied.Spell(""), Aspects: aspects})
}

// tellIfDisarmed follows a change to an entry. A run that leaves the copy as it is says nothing.
func (w *worker) tellIfDisarmed(t *task, n *name, verb event.Verb) {
	if !w.run.policy.Override.Disarm || verb == event.Link {
		return
	}
	if src := t.inode().Meta(); src.Disarmed().Diff(src) != 0 {
		w.run.log.WarnOnce(problem.At(problem.Disarmed, n.at.dir.copy.Spell(w.destName(n.at))))
	}
}
