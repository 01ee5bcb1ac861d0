package mirror

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// linkGroups gathers the names of each source inode that has several. A group
// is synced once all its names are known, so the outcome does not depend on
// which worker came first, and no worker waits for another.
type linkGroups struct {
	mu         sync.Mutex
	names      map[meta.ID][]place
	incomplete []meta.ID // filled after the walk
}

// add returns the whole group if this name completes it. When symlinks are
// followed, an inode can turn up more often than it has links.
func (g *linkGroups) add(at place, st *meta.Stat, following bool) []place {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil {
		g.names = map[meta.ID][]place{}
	}
	g.names[st.ID] = append(g.names[st.ID], at)
	if names := g.names[st.ID]; len(names) >= int(st.Links) && !following {
		delete(g.names, st.ID)
		return names
	}
	return nil
}

// takeIncomplete returns, after the walk, a group with names outside the selection.
func (g *linkGroups) takeIncomplete() []place {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.names) == 0 {
		return nil
	}
	if g.incomplete == nil {
		g.incomplete = slices.SortedFunc(maps.Keys(g.names), meta.ID.Compare)
	}
	id := g.incomplete[0]
	g.incomplete = g.incomplete[1:]
	defer delete(g.names, id)
	return g.names[id]
}

// startGroup makes one task of an inode's names. incomplete says that it has others that this run cannot see.
func (w *worker) startGroup(names []place, incomplete bool) {
	sortPlaces(names)
	t := w.newTask(names...)
	if t.unordered = true; incomplete {
		t.start = (*worker).passOver
	}
	w.restart(t)
}

func sortPlaces(names []place) {
	paths := make(map[place]string, len(names))
	for _, at := range names {
		paths[at] = at.path()
	}
	slices.SortFunc(names, func(a, b place) int { return plan.ComparePaths(paths[a], paths[b]) })
}

// chooseLeader moves the name that is to be copied to the front.
func (w *worker) chooseLeader(t *task) {
	policy := w.run.policy
	firstExisting := -1
	for i := 0; policy.IsRsync() && firstExisting < 0 && i < len(t.names); i++ {
		if w.hasEarlierCopy(t, &t.names[i]) {
			firstExisting = i
		}
	}
	leader := policy.Leader(t.inode().Stat.Type(), len(t.names), firstExisting)
	first := t.names[leader]
	copy(t.names[1:], t.names[:leader])
	t.names[0], t.unordered = first, false
}

func (w *worker) hasEarlierCopy(t *task, n *name) bool {
	for reference := 0; reference <= w.run.tree.References(); reference++ {
		if o := w.offerIn(t, n, reference); o != nil && o.copy.Inode.Stat.Type() == t.inode().Stat.Type() {
			return true
		}
	}
	return false
}

// leaderOf describes a leader, which may be nil, for the report on another name.
func (w *worker) leaderOf(n, leader *name) event.Leader {
	if leader == nil || !w.run.policy.Explain {
		return event.Leader{}
	}
	wasSame := n.earlier == leader.earlier && n.earlier != meta.ID{}
	if n.change.Basis == plan.InReference && !wasSame { // any reference may have the link, and not only the closest
		wasSame = slices.ContainsFunc(n.inReferences, func(o *offer) bool { return o != nil && o.copy.Inode.Stat.ID == leader.earlier })
	}
	return event.Leader{Path: leader.at.path(), Change: leader.change, WasSame: wasSame}
}

// keepLinked is for a name that has the leader's inode already.
func (w *worker) keepLinked(t *task, n, leader *name) {
	w.passBy(t, n, event.Action{Verb: event.Current, Leader: w.leaderOf(n, leader)})
	w.countKept(t, n)
}

// linkOthers links the task's other names to the leader's entry, and ends the
// task. kept is that entry's inode if it was there before. With damage, the
// entry is an earlier copy of a source that has gone bad, and every name fails.
func (w *worker) linkOthers(t *task, leader *name, kept meta.ID, damage error) {
	from := w.entry(leader, 0)
	if kept != (meta.ID{}) && kept != leader.earlier { // a reference's copy has taken the place of the one that was described
		leader.earlier, leader.change = kept, plan.Change{Basis: plan.InReference}
	}
	var elsewhere []name // these may still share an inode with each other
	for i := range t.names {
		n := &t.names[i]
		var err error
		switch {
		case n == leader || w.run.log.Stopped():
		case n.old != nil && n.old.copy.Inode.Stat.ID == kept:
			w.keepLinked(t, n, leader)
		default:
			err = w.link(t, n, leader, from, damage == nil)
		}

		switch {
		case damage != nil:
			w.failSource(t, n, damage)
		case err == nil:
		case errors.Is(err, dest.ErrLinkElsewhere):
			elsewhere = append(elsewhere, w.detach(n))
		case errors.Is(err, dest.ErrNoLinks):
			w.handOver(t, w.detach(n))
		case errors.Is(err, problem.NameTaken) && w.run.cfg.Concurrent && n.old == nil:
			w.relink(t, n, from)
		default:
			w.failName(t, n, "link", err)
		}
	}
	w.handOver(t, elsewhere...)
	w.end(t)
}

// relink deals with a name that another run has brought meanwhile. Every run
// links to the same leader, so they end with one inode.
func (w *worker) relink(t *task, n *name, from dest.Entry) {
	var lead meta.Stat
	n.old = &offer{}
	_, leadErr := w.writer.Look(from, &lead)
	_, err := w.writer.Look(w.entry(n, 0), &n.old.copy.Inode.Stat)
	switch err = errors.Join(leadErr, err); {
	case err != nil:
	case n.old.copy.Inode.Stat.ID == lead.ID:
		w.countKept(t, n)
	case w.run.policy.MayReplaceAny():
		err = w.link(t, n, nil, from, true)
	default: // it may have to stay, so it is judged by itself
		w.handOver(t, w.detach(n))
	}
	if err != nil {
		w.failName(t, n, "link", err)
	}
}

// detach takes a name that cannot be linked out of its task, with its hold.
func (w *worker) detach(n *name) name {
	if e := w.entry(n, 0); n.old == nil {
		w.run.log.Lose(meta.HardLinks, e.Dir, e.Name)
	} else {
		w.run.log.LoseAgain(meta.HardLinks, e.Dir, e.Name)
	}
	n.ended = true
	return name{at: n.at}
}

// link publishes the inode at from under one of the task's names. right says that it has the source's content.
func (w *worker) link(t *task, n, leader *name, from dest.Entry, right bool) error {
	if err := w.mayReplace(t, n); err != nil {
		return err
	}
	if err := w.writer.Link(from, w.slot(n), t.inode().Stat.IsFile()); err != nil {
		return err
	}
	w.run.log.Count(func(s *event.Summary) { s.Linked++ })
	w.act(t, n, event.Action{Verb: event.Link, LinkedTo: w.run.tree.SpellLinked(from), FromReference: from.Reference > 0, Leader: w.leaderOf(n, leader)})
	w.noteNew(t, n, right)
	return nil
}
