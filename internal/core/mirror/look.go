package mirror

import (
	"errors"
	"io/fs"
	"slices"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// These steps gather what is there now, in the source and in the destination.

// refresh looks again at each name in the source, for a task that the walk has left behind.
func (w *worker) refresh(t *task) {
	t.cursor = len(t.names)
	w.refreshSome(t)
}

// refreshSome asks about many names at once, so that they share a round trip. It goes from the
// last to the first, so the task is left with the state of the first name that is still there.
func (w *worker) refreshSome(t *task) {
	const most = 256
	t.looks = make([]source.Request, min(t.cursor, most))
	t.cursor, t.next = t.cursor-len(t.looks), (*worker).refreshed
	open := len(t.looks)
	done := func() {
		if w.requests, open = w.requests-1, open-1; open == 0 {
			w.ready = append(w.ready, t)
		}
	}
	w.requests += open
	for i := range t.looks {
		t.looks[i] = source.Request{Entry: t.names[t.cursor+i].at.entry(), Refresh: true, Done: done}
		if t.cursor+i == 0 {
			t.looks[i].Want, t.wants = t.wants, 0
		}
		w.reader.Learn(&t.looks[i])
	}
}

func (w *worker) refreshed(t *task) {
	if first := &t.looks[0]; first.Want != 0 && first.Result.Err != nil { // the trouble may be with those facts alone
		t.cursor += len(t.looks)
		w.refreshSome(t)
		return
	}
	for i := range slices.Backward(t.looks) {
		n, look := &t.names[t.cursor+i], &t.looks[i]
		if err := look.Result.Err; err != nil {
			w.run.noteUnexamined(n.at.tree, n.at.path())
			w.failSource(t, n, err)
		} else {
			t.request.Inode, n.id = look.Inode, look.Inode.Stat.ID
		}
	}
	t.looks = nil
	if t.cursor > 0 {
		w.refreshSome(t)
	} else if w.dropEnded(t) {
		w.partUnrelated(t)
		w.look(t)
	}
}

// partUnrelated hands over the names that have ceased to be links to the leader.
func (w *worker) partUnrelated(t *task) {
	others := map[meta.ID][]name{}
	kept := t.names[:0]
	for _, n := range t.names {
		if n.id == t.inode().Stat.ID {
			kept = append(kept, n)
		} else {
			others[n.id] = append(others[n.id], n)
		}
	}
	t.names = kept
	for _, names := range others {
		w.handOver(t, names...)
	}
}

// look finds what the destination has at each name.
func (w *worker) look(t *task) {
	var byInode offers
	for i := range t.names {
		n := &t.names[i]
		wasStale := n.old != nil && n.old.mustBeMarked
		n.old, n.inReferences, n.former = nil, nil, formerPath{}
		if n.at.dir.copy.State() == dest.Created && t.collisions == 0 {
			continue
		}
		var err error
		if n.old, err = w.offerAt(t, n, w.entry(n, 0), &byInode); err != nil {
			w.failName(t, n, "replace", err)
		} else if n.old != nil {
			n.old.mustBeMarked = n.old.mustBeMarked || wasStale && t.mismatches > 0 // reuse will not judge it again
		}
	}
	if t.unordered {
		w.chooseLeader(t)
	}
	if w.dropEnded(t) {
		t.start(w, t)
	}
}

// offers is the inodes that one tree has at a task's names. It is nil for a single name.
type offers map[meta.ID]*offer

// offerAt returns nil if there is nothing at e.
func (w *worker) offerAt(t *task, n *name, e dest.Entry, byInode *offers) (*offer, error) {
	fresh := &t.oneOffer
	if len(t.names) > 1 || e.Reference > 0 {
		fresh = &offer{}
	}
	*fresh = offer{copy: plan.Copy{InReference: e.Reference > 0, Torn: e.Reference == 0 && e.Dir.IsTorn(e.Name)}}
	st := &fresh.copy.Inode.Stat
	if found, err := w.writer.Look(e, st); !found {
		return nil, err
	}
	if len(t.names) == 1 {
		w.consultIndex(t, n, e, fresh)
		return fresh, nil
	}
	if *byInode == nil {
		*byInode = offers{}
	}
	if (*byInode)[st.ID] == nil {
		(*byInode)[st.ID] = fresh
	}
	(*byInode)[st.ID].copy.Torn = (*byInode)[st.ID].copy.Torn || fresh.copy.Torn
	w.consultIndex(t, n, e, (*byInode)[st.ID])
	return (*byInode)[st.ID], nil
}

// countNames tells each copy in the destination how it stands to the names that are left.
func (t *task) countNames() {
	inodes := 0
	for _, n := range t.names {
		if n.old != nil {
			if n.old.copy.OwnNames++; n.old.copy.OwnNames == 1 {
				inodes++
			}
		}
	}
	for _, n := range t.names {
		if n.old != nil {
			n.old.copy.Rivals = inodes > 1 && n.at.dir.copy.HoldsLinks()
		}
	}
}

// offerIn returns what a reference, or for 0 the destination, has at a name.
// References are looked at only when they are needed.
func (w *worker) offerIn(t *task, n *name, reference int) *offer {
	if reference == 0 {
		return n.old
	}
	for len(n.inReferences) < reference {
		w.lookInReference(t, len(n.inReferences)+1)
	}
	return n.inReferences[reference-1]
}

func (w *worker) lookInReference(t *task, reference int) {
	var byInode offers
	for i := range t.names {
		n := &t.names[i]
		found, _ := w.offerAt(t, n, w.entry(n, reference), &byInode) // what cannot be seen is not offered
		n.inReferences = append(n.inReferences, found)
	}
	for _, found := range byInode {
		found.copy.Rivals = len(byInode) > 1
	}
}

// factsAt puts together the question about one name and one copy, which may be nil.
func (w *worker) factsAt(t *task, n *name, o *offer) *plan.Facts {
	d := n.at.dir.copy
	w.facts = plan.Facts{
		Source: t.inode(), FS: d.Traits(false), NewMode: d.NewMode(), Modeless: d.IsOfModeless(), InOrder: t.inOrder,
		Name: w.destName(n.at), Past: w.run.pastOf(n.at.dir, n.at.name),
		Recorded: w.writer.Recorded(d, w.destName(n.at)),
	}
	w.facts.RecordFitsNoCopy = w.facts.Recorded != nil && w.writer.FitsNoCopy(d, w.facts.Name)
	if o != nil {
		w.facts.Copy = &o.copy
	}
	return &w.facts
}

// learn meets a need, and reports whether the question can be asked again at
// once. If not, the task waits for the source, and then repeats the step.
func (w *worker) learn(t *task, e dest.Entry, need plan.Need, want *meta.Meta, step func(*worker, *task)) bool {
	if need == (plan.Need{Copy: plan.PointedAt}) {
		c := w.facts.Copy
		c.PointedAt, c.Inode.Known = w.run.leadsInto(t.names[t.cursor].at.path(), e.Dir.PathOf(e.Name), t.inode().LinkTarget), c.Inode.Known|plan.PointedAt
	} else if need.Copy != 0 && (need.Source == 0 || need.Copy == plan.Xattrs) { // anything dearer waits until the source has been read
		taken := w.run.log.Meter().Take(t.inode().Stat.Size, t.names[0].at.path)
		w.writer.Learn(e, &w.facts, need.Copy, want)
		taken.Drop()
	}
	switch {
	case w.run.log.Stopped(): // reading was cut short, which says nothing about the copy
		w.end(t)
		return false
	case need.Source == 0:
		return true
	}
	t.interrupted = step
	w.reader.Learn(w.ask(t, t.names[0].at, need.Source, (*worker).learned))
	return false
}

func (w *worker) learned(t *task) {
	switch err := t.request.Result.Err; {
	case err == nil:
		t.interrupted(w, t)
	case errors.Is(err, fs.ErrNotExist) && len(t.names) > 1: // only the leader's name has gone
		w.failSource(t, &t.names[0], err)
		if w.dropEnded(t) {
			w.restart(t)
		}
	case !w.retried(t, err): // every name would fail alike
		w.failAll(t, err)
	}
}
