package mirror

import (
	"errors"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// These steps make the leader's entry anew.

func (w *worker) create(t *task) {
	r, n, src := w.run, &t.names[0], t.inode()
	if src.Stat.IsFile() && len(r.cfg.Postponed) > 0 && r.cfg.Postponed[n.at.path()] {
		r.pruner.NoteUncopied(&src.Stat)
		w.end(t)
		return
	}
	if err := w.mayReplace(t, n); err != nil {
		w.failLeader(t, "replace", err)
		return
	}
	if n.old != nil && !t.inOrder && r.replacesLast(&n.old.copy.Inode.Stat, &src.Stat) {
		r.waiting.replacesCopies.Store(true)
		w.wait(t, n.old.copy.Inode.Stat.ID) // it may hold the only copies of files that were renamed
		return
	}
	if src.Stat.IsFile() && n.at.dir.copy.IsTornInSource(n.at.name) {
		torn := problem.At(problem.Torn, r.source.Spell(n.at.tree, n.at.path()))
		if n.old != nil { // which may be the only whole version
			w.failLeader(t, "replace", torn)
			return
		}
		r.log.WarnOnce(torn)
	}
	want := r.policy.FactsToCreate(src.Stat.Type())
	if src.Stat.IsFile() {
		n.id = src.Stat.ID
		if !w.holdBack(t) && !w.tryRename(t) {
			w.writer.Prepare(&t.file, w.entry(n, 0), w.wanted(t), src.Stat.Size, w.earlier(t))
			req := w.ask(t, n.at, want, (*worker).fetched)
			req.Target, t.extra = &t.file, nil
			w.reader.Fetch(req)
		}
		return
	}
	if want &^= src.Known; want != 0 {
		w.learn(t, dest.Entry{}, plan.Need{Source: want}, nil, (*worker).create)
		return
	}
	verb := event.Mknod
	if src.Stat.Type() == meta.Symlink {
		verb = event.Symlink
	}
	w.published(t, event.Action{Verb: verb}, w.slot(n).MakeSpecial(src, w.wanted(t)))
}

// replacesLast reports an old entry whose content may have moved in the source, and has to be on the disk at its new place first.
func (r *run) replacesLast(old, src *meta.Stat) bool {
	if old.IsDir() {
		return r.policy.Delete.When.IsAfter()
	}
	return old.IsFile() && src.Type() == meta.Symlink
}

// earlier returns the leader's old copy: in the destination, or else in the first reference that has one.
func (w *worker) earlier(t *task) dest.Earlier {
	n, found := &t.names[0], dest.Earlier{Distrusted: t.mismatches > 0, Forerunner: w.run.renames.forerunners[t.names[0].at]}
	for reference := 0; reference <= len(n.inReferences); reference++ {
		if o := w.offerIn(t, n, reference); o != nil && o.copy.Inode.Stat.IsFile() && o.copy.Inode.Stat.ID != t.inode().Stat.ID {
			found.At, found.Stat, found.Patch = w.entry(n, reference), &o.copy.Inode.Stat, w.run.policy.Patches(&o.copy)
			break
		}
	}
	return found
}

func (w *worker) wanted(t *task) meta.Meta {
	return plan.Wanted(w.run.policy, w.factsAt(t, &t.names[0], t.names[0].old))
}

// mayReplace passes whatever the name holds, or else its directory, through the gate.
func (w *worker) mayReplace(t *task, n *name) error {
	if n.old == nil {
		return w.run.pruner.MayChange(n.at.dir.prune)
	}
	old, purpose := &n.old.copy.Inode.Stat, plan.Outdated
	if old.Type() != t.inode().Stat.Type() {
		purpose = plan.InTheWay
	}
	err := w.run.pruner.Check(n.at.dir.prune, w.destName(n.at), old, purpose)
	if err != nil { // what is protected is not marked either
		n.old.mustBeMarked = false
	}
	return err
}

func (w *worker) slot(n *name) dest.Slot {
	slot := dest.Slot{Dir: n.at.dir.copy, Name: w.destName(n.at)}
	if n.old != nil {
		slot.Old = &n.old.copy.Inode.Stat
	}
	if slot.Old != nil && slot.Old.IsDir() {
		parent, name := n.at.dir.prune, slot.Name
		slot.Clear = func() error { return w.run.pruner.RemoveDirectory(w.writer, parent, name) }
		if r := w.run; r.policy.Delete.When.IsAfter() && !r.policy.IsRsync() {
			slot.MayGoLater = func() bool { return r.pruner.MayAllGo(w.writer, parent, name) }
			slot.SetAside = func(temp string) { r.pruner.NoteSetAside(parent, name, temp) }
		}
	}
	return slot
}

// fetched gives a filled file its metadata, and publishes it now or after a flush.
func (w *worker) fetched(t *task) {
	n, result := &t.names[0], &t.request.Result
	if result.DirectFails {
		w.run.log.WarnOnce(problem.At(problem.DirectRefused, n.at.path()))
	}
	if result.Err != nil {
		if !w.retried(t, result.Err) {
			t.file.Discard()
			w.failSource(t, n, result.Err)
			w.nextLeader(t)
		}
		return
	}
	if n.id != t.inode().Stat.ID { // another file has taken the leader's name
		w.handOver(t, t.names[1:]...)
		t.names = t.names[:1]
	}
	err := result.TargetErr
	if err == nil {
		err = t.file.Seal(w.wanted(t))
	}
	if err != nil {
		w.failWrite(t, t.file.Explain(err))
		return
	}
	if t.file.MustWait(len(t.names) > 1) {
		w.commit(t)
	} else {
		w.publish(t)
	}
}

func (w *worker) publish(t *task) {
	r, n, result := w.run, &t.names[0], &t.request.Result
	delayed, err := t.file.Delay()
	if delayed {
		r.delayed.add(t)
		return
	}
	if err == nil {
		err = t.file.Publish(w.slot(n))
	}
	t.file.Discard()
	if t.extra != nil {
		w.renamed(t, err, true)
		return
	}
	if err == nil {
		t.wasCopied, t.tookRoom = true, true
		r.log.CountCopy(result.Engine, result.Size, result.Data, result.Reused)
	}
	if err == nil && result.Grew {
		r.log.Count(func(s *event.Summary) { s.Grown++ })
		r.log.Warn(problem.At(problem.Grew, r.source.Spell(n.at.tree, n.at.path())))
		w.noteBusy(n.at)
	}
	w.published(t, event.Action{Verb: event.Copy}, err)
}

// published takes the outcome of giving the leader its entry.
func (w *worker) published(t *task, action event.Action, err error) {
	n := &t.names[0]
	switch {
	case err == nil:
		w.act(t, n, action)
		w.noteNew(t, n, true)
		w.linkOthers(t, n, meta.ID{}, nil)
	case !w.collided(t, err):
		w.failLeader(t, "create", err)
	}
}

// collided starts the task again if another run has brought the same entry meanwhile,
// or if the entry has changed and may now have to stay.
func (w *worker) collided(t *task, err error) bool {
	const mostCollisions = 8
	existing := &w.run.policy.Existing
	mayStay := existing.KeepNewer || !existing.Overwrite && t.names[0].old != nil
	if !errors.Is(err, problem.NameTaken) || !w.run.cfg.Concurrent && !mayStay || t.collisions >= mostCollisions {
		return false
	}
	t.collisions++
	w.restart(t)
	return true
}

// noteNew records a name that has been given a new inode. right says that this has the source's content.
func (w *worker) noteNew(t *task, n *name, right bool) {
	r, src, e, old := w.run, t.inode(), w.entry(n, 0), n.old
	n.old = nil
	e.Dir.Settle(e.Name)
	if right {
		w.noteTrue(t, n, old, true)
		w.writer.Arrive(e, n.at.tree, n.at.name, &src.Stat, false)
	}
	if !src.Stat.IsFile() || !right {
		return
	}
	w.writer.Record(e.Dir, e.Name, src)
	if old == nil && r.pruner.IsCounting() {
		r.pruner.NoteAdded(n.at.dir.copy, w.renameKey(t))
	}
	if old == nil || !old.copy.Inode.Stat.IsFile() || old.copy.Torn {
		return
	}
	if old.differs {
		r.log.Warn(problem.At(problem.ContentDiffered, e.Dir.Spell(e.Name)))
	}
}

// failWrite holds back even rsync's deletions, since an extra may be the only copy of the file.
func (w *worker) failWrite(t *task, err error) {
	w.run.pruner.NoteUnread()
	w.failLeader(t, "write", err)
}

func (w *worker) failLeader(t *task, op string, err error) {
	t.file.Discard()
	w.failName(t, &t.names[0], op, err)
	w.nextLeader(t)
}

// nextLeader lets the next name try where the leader has failed.
func (w *worker) nextLeader(t *task) {
	if t.names = t.names[1:]; len(t.names) == 0 {
		w.end(t)
		return
	}
	w.queue(t, (*worker).create)
}
