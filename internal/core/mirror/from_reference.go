package mirror

import (
	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// These steps use a reference's copy in other ways than by a link. Each reports whether it has taken the task over.

// copyFromReference fills the leader's file from there, and goes on as for one from the source.
func (w *worker) copyFromReference(t *task, from dest.Entry, st *meta.Stat) bool {
	n := &t.names[0]
	if w.mayReplace(t, n) != nil {
		return false
	}
	w.writer.Prepare(&t.file, w.entry(n, 0), w.wanted(t), st.Size, dest.Earlier{})
	if t.file.FillFrom(from, st) != nil {
		t.file.Discard()
		return false
	}
	n.id, t.request.Result = t.inode().Stat.ID, source.Result{Size: st.Size, Reused: st.Size}
	w.fetched(t)
	return true
}

// omit leaves the destination without a name that the reference has. Other names are judged anew.
func (w *worker) omit(t *task, n *name, st *meta.Stat) bool {
	if n.old != nil {
		old, e := &n.old.copy.Inode.Stat, w.entry(n, 0)
		isOneEntry := old.ID == st.ID && old.Links == 1 // which a mount shows in both
		if isOneEntry || w.mayReplace(t, n) != nil {
			return false
		}
		remove := w.slot(n).Clear
		if !old.IsDir() {
			remove = func() error { return e.Dir.Remove(e.Name, old) }
		}
		if remove() != nil {
			return false
		}
		n.old = nil
	}
	n.change = plan.Change{Basis: plan.InDest}
	w.passBy(t, n, event.Action{Verb: event.Current})
	w.endName(t, n)
	if w.dropEnded(t) {
		w.restart(t)
	}
	return true
}
