package mirror

import (
	"errors"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// These steps ask plan for the least that makes a task's names right.

// admit drops the names that must be left alone.
func (w *worker) admit(t *task) {
	r := w.run
	for t.cursor < len(t.names) {
		n := &t.names[t.cursor]
		decision := plan.Admit(r.policy, w.factsAt(t, n, n.old))
		if decision.Need.Any() {
			if !w.learn(t, w.entry(n, 0), decision.Need, nil, (*worker).admit) {
				return
			}
			continue
		}
		t.cursor++
		switch {
		case decision.Op == plan.Create:
		case decision.Op == plan.Skip && n.old == nil:
			w.passBy(t, n, event.Action{Verb: event.SkipNew})
			w.endName(t, n)
		case decision.Op == plan.Skip:
			w.passBy(t, n, event.Action{Verb: event.SkipExisting})
			w.endName(t, n)
		case decision.Why == problem.SourceDamaged:
			w.failAll(t, decision.Why)
			return
		case decision.Op == plan.Conflict:
			if r.conflict(decision.Why, n.at.dir, w.destName(n.at), &n.old.copy.Inode.Stat) {
				r.pruner.NoteUncopied(&t.inode().Stat)
				n.old.mustBeMarked = false
				w.endName(t, n)
			}
		case decision.Op == plan.Refuse:
			w.failName(t, n, "replace", decision.Why)
		default:
			w.keepUnchecked(t, n, decision.Op)
		}
	}
	if w.dropEnded(t) {
		t.countNames()
		w.explain(t)
	}
}

// keepUnchecked leaves a file that is newer than its source, or is its source.
func (w *worker) keepUnchecked(t *task, n *name, op plan.Op) {
	r, e := w.run, w.entry(n, 0)
	e.Dir.DropPartial(e.Name)
	if op == plan.KeepSource {
		r.log.WarnOnce(problem.At(problem.SameInode, e.Dir.Spell(e.Name)))
	} else if r.policy.NeedSums || r.policy.Compare.ReadBack {
		r.log.WarnOnce(problem.At(problem.NewerNotVerified, e.Dir.Spell(e.Name)))
	}
	if op == plan.KeepNewer {
		w.passBy(t, n, event.Action{Verb: event.SkipNewer})
	}
	if t.inode().Stat.IsFile() {
		r.log.Count(func(s *event.Summary) { s.Unchanged++ })
		e.Dir.List(e.Name, t.inode())
	}
	w.endName(t, n)
}

// explain notes how each name differs from its closest earlier copy, if that is to be reported.
func (w *worker) explain(t *task) {
	for ; w.run.policy.Explain && t.cursor < len(t.names); t.cursor++ {
		n, src := &t.names[t.cursor], &t.inode().Stat
		last := 0
		if n.old == nil || src.IsFile() && !n.old.copy.Inode.Stat.IsFile() {
			last = w.run.tree.References()
		}
		n.change, n.earlier = plan.Change{}, meta.ID{}
		for reference := 0; reference <= last; {
			o := w.offerIn(t, n, reference)
			change, need := plan.Explain(w.run.policy, w.factsAt(t, n, o))
			if need.Any() {
				if !w.learn(t, w.entry(n, reference), need, nil, (*worker).explain) {
					return
				}
				continue
			}
			if reference == 0 || change.IsCloserThan(n.change) {
				if n.change = change; change.Basis != plan.NoCopy {
					n.earlier = o.copy.Inode.Stat.ID
				}
			}
			reference++
		}
	}
	t.cursor = 0
	w.reuse(t)
}

// reuse finishes the task with an existing copy, if one will do.
func (w *worker) reuse(t *task) {
	r, src := w.run, &t.inode().Stat
	candidates := r.policy.Candidates(len(t.names))
	for t.mismatches == 0 {
		reference, ok := r.policy.Origin(src, t.names[0].old != nil, r.tree.References(), t.cursor/candidates)
		if !ok && w.offerFormerCopy(t) {
			continue
		}
		if !ok {
			break
		}
		n := &t.names[t.cursor%candidates]
		o := w.offerIn(t, n, reference)
		if o == nil || o.rejected {
			t.cursor++
			continue
		}
		decision := plan.Reuse(r.policy, w.factsAt(t, n, o))
		switch {
		case decision.Need.Any():
			if !w.learn(t, w.entry(n, reference), decision.Need, &decision.Want, (*worker).reuse) {
				return
			}
		case decision.Op == plan.Wait:
			w.wait(t, o.copy.Inode.Stat.ID)
			return
		case plan.WouldSplit(r.policy, &w.facts, decision.Op):
			w.waitForOtherNames(t, o.copy.Inode.Stat.ID)
			return
		case decision.Op == plan.Create:
			o.rejected, o.mustBeMarked = true, o.mustBeMarked || decision.LooksCurrent
			o.differs = decision.LooksCurrent && !decision.Edited && !o.wasTouched && !o.copy.Forbidden
			if reference > 0 && o.differs && !o.copy.Unreadable {
				r.log.Warn(problem.At(problem.ReferenceDiffered, r.tree.SpellLinked(w.entry(n, reference))))
			}
		default:
			if ended := w.useCopy(t, n, o, reference, &decision); ended {
				return
			}
			o.rejected = true
		}
	}
	w.create(t)
}

// useCopy carries out a decision to reuse a copy, and reports whether that ended the
// task. Trouble with the copy is a reason to replace it, and not a failure.
func (w *worker) useCopy(t *task, n *name, o *offer, reference int, decision *plan.Decision) bool {
	r, e, st := w.run, w.entry(n, reference), &o.copy.Inode.Stat
	if r.cfg.Since != nil && reference == 0 && st.Links > o.copy.OwnNames && t.inode().Stat.Ctime.Compare(*r.cfg.Since) >= 0 {
		r.log.Count(func(s *event.Summary) { s.MissedNames = true })
	}
	if w.writer.FlushKept(e, st) != nil {
		o.mustBeMarked = true
		return false
	}
	keptID := st.ID
	t.tookRoom = reference == 0 && st.Links == o.copy.OwnNames
	switch decision.Op {
	case plan.Repair, plan.RepairApart:
		if w.repair(t, n, e, decision) != nil {
			return false
		}
		if decision.Op == plan.RepairApart || w.writer.PartsOnChange(e, st, true) { // the other names are linked to it anew
			keptID = meta.ID{}
		}
		w.countKept(t, n)
	case plan.Keep:
		if gainsNames := int(o.copy.OwnNames) < len(t.names); gainsNames && w.writer.PartsOnChange(e, st, false) {
			keptID = meta.ID{}
		}
		w.passBy(t, n, event.Action{Verb: event.Current})
		w.countKept(t, n)
	case plan.Duplicate:
		return w.copyFromReference(t, e, st)
	case plan.Omit:
		return w.omit(t, n, st)
	case plan.Link:
		if !w.linkFromReference(t, n, e, st, decision.Why) {
			return false
		}
	}
	if decision.Why != problem.None {
		w.linkOthers(t, n, keptID, decision.Why)
	} else {
		w.linkOthers(t, n, keptID, nil)
	}
	return true
}

func (w *worker) repair(t *task, n *name, e dest.Entry, decision *plan.Decision) error {
	err := w.mayReplace(t, n)
	if err == nil && decision.Op == plan.Repair {
		err = w.writer.Repair(e, &n.old.copy, decision.Want)
	} else if err == nil {
		err = w.writer.RepairApart(e, &n.old.copy, decision.Want)
	}
	if err == nil {
		w.act(t, n, event.Action{Verb: event.Repair})
	}
	return err
}

func (w *worker) linkFromReference(t *task, n *name, from dest.Entry, st *meta.Stat, damage problem.Code) bool {
	if n.old != nil && n.old.copy.Inode.Stat.ID == st.ID {
		w.passBy(t, n, event.Action{Verb: event.Current})
		w.countKept(t, n)
		return true
	}
	err := w.link(t, n, nil, from, damage == problem.None)
	if _, isRule := errors.AsType[problem.Code](err); err != nil && !isRule {
		w.run.log.WarnOnce(&problem.Problem{Code: problem.LinkRefused, Path: w.run.tree.SpellLinked(from), Err: err})
	}
	return err == nil
}

func (w *worker) countKept(t *task, n *name) {
	if n.old != nil {
		n.old.mustBeMarked = false
	}
	n.at.dir.copy.Settle(w.destName(n.at))
	w.noteTrue(t, n, n.old, false)
	w.writer.Arrive(w.entry(n, 0), n.at.tree, n.at.name, &t.inode().Stat, true)
	if t.inode().Stat.IsFile() {
		w.run.log.Count(func(s *event.Summary) { s.Unchanged++ })
		w.writer.Record(n.at.dir.copy, w.destName(n.at), t.inode())
	}
}

// passOver leaves hard links that a run over part of the tree sees only some of.
// It asks for a complete run unless they are plainly as the last one left them.
func (w *worker) passOver(t *task) {
	r := w.run
	for i := 0; i < len(t.names); {
		n := &t.names[i]
		untouched, need := plan.LooksUntouched(r.policy, w.factsAt(t, n, n.old), *r.cfg.Since)
		if need == (plan.Need{Copy: plan.FSTraits}) {
			n.at.dir.copy.Traits(true)
			continue
		}
		if i++; !untouched {
			r.log.Count(func(s *event.Summary) { s.MissedNames = true })
		}
	}
	w.end(t)
}
