package move

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
)

// This is the destination's half. It takes the last look at each copy, and then orders the removal of its source.

var errCopyGone = errors.New("its copy has been changed or removed, so it stays")

// The orders that share a round trip. The last look at a copy comes before all of its batch's removals,
// so a batch is what a source removes in a moment. Between local paths, a batch is one entry.
const (
	mostOrders    = 1024
	mostFileBytes = 1 << 30
	mostNameBytes = 128 << 10
)

// arrival is as much of an event.Arrival as removing needs, since one is kept for every entry.
type arrival struct {
	order       event.Order // without its Path
	at          *trail.Path
	copyMtime   meta.Time
	knowsXattrs bool
}

func newArrival(a *event.Arrival) arrival {
	st := &a.Stat
	return arrival{at: a.Path, copyMtime: a.CopyMtime, knowsXattrs: a.KnowsXattrs, order: event.Order{
		Tree: a.Tree, Type: st.Type(), ID: st.ID, Size: st.Size, Mtime: st.Mtime, Ctime: st.Ctime, Proof: a.Proof, Xattrs: a.Xattrs, WasThere: a.WasThere,
	}}
}

func (m *mover) removeArrived(ctx context.Context) {
	defer m.env.Sink.Meter.Enter(event.Deleting)()
	dryRun, rules := m.req.Write.DryRun, ruleFilesOf(&m.req, m.pair.SrcName)
	var pending []*arrival
	for i := range m.arrived {
		if a := &m.arrived[i]; a.at != nil && (!dryRun || a.order.Type != meta.Directory) { // which may hold more than was selected
			pending = append(pending, a)
		}
	}
	if m.dest != nil {
		m.copies = &fsx.Subdirs{Root: int(m.dest.Fd())}
		defer m.copies.Close()
	}
	pending = m.withoutPartedLinks(m.withoutUnlike(ctx, inSequence(pending, rules)))
	for most := mostOrders; len(pending) > 0 && m.goesOn(ctx); {
		count := m.batchOf(pending, most)
		var notYet []*arrival
		if dryRun {
			for _, a := range pending[:count] {
				m.noteGone(a.at.String(), a.order.Type, a.order.Size, m.wouldRename(a))
			}
		} else {
			notYet = m.removeBatch(ctx, pending[:count])
		}
		done := count - len(notYet)
		copy(pending[done:], notYet)
		if pending, most = pending[done:], min(2*most, mostOrders); len(notYet) > 0 {
			most = max(2*done, mostAside)
		}
	}
}

func (m *mover) wouldRename(a *arrival) bool { return m.renames && !a.order.WasThere }

func (m *mover) goesOn(ctx context.Context) bool { return ctx.Err() == nil && !m.refused }

// batchOf returns how many of the first entries go together.
func (m *mover) batchOf(pending []*arrival, most int) (count int) {
	if m.env.Far == nil {
		return 1
	}
	var files, names int64
	for ; count < min(len(pending), most) && files < mostFileBytes && names < mostNameBytes; count++ {
		a := pending[count]
		files, names = files+a.order.Size, names+int64(a.at.Len()+len(strings.Join(a.order.Xattrs, "/")))
	}
	return count
}

// withoutUnlike has the sources compared whose copies this run did not write. That takes long, so it comes before any last look.
func (m *mover) withoutUnlike(ctx context.Context, all []*arrival) []*arrival {
	pending := slices.DeleteFunc(slices.Clone(all), func(a *arrival) bool {
		if m.req.Write.DryRun {
			return !a.knowsXattrs || m.wouldRename(a)
		}
		return a.order.Proof == nil
	})
	unlike := map[*arrival]bool{}
	for len(pending) > 0 && m.goesOn(ctx) {
		batch := pending[:m.batchOf(pending, mostOrders)]
		for i, outcome := range m.order(ctx, batch) {
			if batch[i].order.Proof = nil; outcome.Err != nil {
				unlike[batch[i]] = true
			}
		}
		pending = pending[len(batch):]
	}
	return slices.DeleteFunc(all, func(a *arrival) bool { return unlike[a] })
}

// removeBatch returns the entries that have to be asked for again.
func (m *mover) removeBatch(ctx context.Context, batch []*arrival) (notYet []*arrival) {
	var sound, aside []*arrival
	for _, a := range batch {
		if err := m.withCopies(a, func(copies int) error { return m.lookAtCopy(a, copies) }); err != nil {
			m.fail(problem.Entry("remove", m.spell(a.order.Tree, a.at.String()), errCopyGone))
		} else {
			a.order.Step, sound = event.Remove, append(sound, a)
		}
	}
	for i, outcome := range m.order(ctx, sound) {
		switch a := sound[i]; outcome.Fate {
		case event.NotYet:
			notYet = append(notYet, a)
		case event.SetAside:
			a.order.Step, aside = event.PutBack, append(aside, a)
			if m.withCopies(a, func(copies int) error { return m.checkApart(a, copies, outcome.Aside) }) == nil {
				a.order.Step = event.Discard
			}
		}
	}
	m.order(ctx, aside)
	return notYet
}

// order has each entry's step taken, and reports what came of it. It returns nothing if the source did not answer.
func (m *mover) order(ctx context.Context, batch []*arrival) []event.Outcome {
	if len(batch) == 0 {
		return nil
	}
	orders := make([]event.Order, len(batch))
	for i, a := range batch {
		orders[i] = a.order
		orders[i].Path = a.at.String()
	}
	var outcomes []event.Outcome
	var err error
	if m.env.Far == nil {
		outcomes = m.source.Obey(ctx, orders)
	} else {
		outcomes, err = m.env.Far.Obey(orders)
	}
	if m.refused = err != nil; m.refused && ctx.Err() == nil {
		m.fail(err)
	}
	for i, outcome := range outcomes {
		if a := batch[i]; outcome.Err != nil {
			m.fail(problem.Entry("remove", m.spell(outcome.Tree, orders[i].Path), outcome.Err))
		} else if outcome.Fate == event.Removed {
			m.noteGone(orders[i].Path, a.order.Type, a.order.Size, false)
		}
	}
	return outcomes
}

func (m *mover) spell(tree int, entry string) string {
	if m.env.Far != nil {
		return m.env.Far.Source.Spell(tree, entry)
	}
	return fsx.Under(m.source.roots[tree], entry)
}

// withCopies opens the directory of an entry's copy afresh, since that may have been renamed.
func (m *mover) withCopies(a *arrival, use func(copies int) error) error {
	dir, _ := a.at.Split()
	copies, err := m.copies.Open(dir.String(), unix.O_PATH)
	if err != nil {
		return err
	}
	defer fsx.Close(copies)
	return use(copies)
}

// lookAtCopy fails unless the copy is still there. It notes in the order where that lies.
func (m *mover) lookAtCopy(a *arrival, copies int) error {
	copied, err := fsx.At(copies, path.Base(m.pair.Counterpart(a.at.String()))).Describe()
	switch {
	case err != nil:
		return err
	case copied.Type() != a.order.Type, !copied.IsDir() && copied.Mtime != a.copyMtime, copied.IsFile() && copied.Size != a.order.Size:
		return errCopyGone
	}
	a.order.OnNative, a.order.Beside = a.order.WasThere && fsx.FilesystemOf(copies).IsNative(), m.isBeside(copies)
	return nil
}

// checkApart fails if the copies show the name that a source has just been given, or have lost the name that it had.
func (m *mover) checkApart(a *arrival, copies int, aside string) error {
	if _, err := fsx.At(copies, aside).Stat(); err != unix.ENOENT {
		return errSameFile
	}
	return m.lookAtCopy(a, copies)
}

// isBeside reports a lone file whose copy has plainly another name in the same directory.
func (m *mover) isBeside(copies int) bool {
	if m.env.Far != nil || !m.pair.IsFile() || plan.FoldKey(m.pair.SrcName) == plan.FoldKey(m.pair.DstName) {
		return false
	}
	here, hereErr := fsx.Path(m.pair.SrcDir + "/.").Describe()
	there, thereErr := fsx.FD(copies).Describe()
	return hereErr == nil && thereErr == nil && here.ID == there.ID
}
