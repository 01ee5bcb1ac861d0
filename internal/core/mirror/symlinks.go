package mirror

import (
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// screenLink reads a symlink before anything else, since it may have to be passed over, or may keep an extra.
func (w *worker) screenLink(at place, st *meta.Stat) {
	t := w.newTask(at)
	t.request.Inode.Stat = *st
	w.reader.Learn(w.ask(t, at, plan.LinkTarget, (*worker).screened))
}

func (w *worker) screened(t *task) {
	n, src := &t.names[0], t.inode()
	if w.run.noteLink != nil && t.request.Result.Err == nil {
		w.run.noteLink(n.at.path(), src.LinkTarget)
	}
	switch err := t.request.Result.Err; {
	case err != nil:
		w.failAll(t, err)
	case w.run.policy.SkipUnsafeLinks && plan.IsUnsafeLink(n.at.path(), src.LinkTarget):
		w.act(t, n, event.Action{Verb: event.SkipType})
		w.end(t)
	case w.run.isGrouped(&src.Stat): // the group takes over the hold
		w.joinGroup(n.at, &src.Stat)
	default:
		w.look(t)
	}
}

// followsLink reports whether old is a symlink that stands for the copy of a directory.
func (w *worker) followsLink(listing *source.Listing, parent *directory, old *meta.Stat) bool {
	return w.run.policy.MayFollow(old, listing.Implied) && parent.copy.LeadsToDir(listing.Name)
}
