package move

import (
	"context"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// If RunAndRemove reads its sources through a connection, neither machine can look at
// both a file and its copy. So the one hashes the copy, and the other the file.

func (m *mover) describeCopies() (all []event.Copied) {
	for _, a := range m.arrived {
		one := event.Copied{Path: a.path, WasThere: a.wasThere, InView: a.inView}
		one.Inode.Stat = meta.Stat{ID: a.id, Mode: uint32(a.kind), Size: a.size, Mtime: a.mtime, Ctime: a.ctime}
		if a.proof != nil {
			one.Inode.Sum, one.Inode.Known = *a.proof, plan.Sum
		}
		all = append(all, one)
	}
	return all
}

// Remover returns the part of RunAndRemove that takes place at the merged trees' roots.
// That reports whether all the entries have gone, and tells failure why any stays.
func Remover(roots []string, failure func(error)) func(context.Context, []event.Copied) bool {
	m := &mover{lostName: map[meta.ID]bool{}}
	m.env.Sink = event.Sink{Failure: failure}
	return func(ctx context.Context, copied []event.Copied) bool {
		m.arrived, m.summary.Failed = nil, 0
		for _, one := range copied {
			a := event.Arrival{Path: one.Path, Stat: one.Inode.Stat, WasThere: one.WasThere, InView: one.InView}
			if one.Inode.Known&plan.Sum != 0 {
				a.Proof = &one.Inode.Sum
			}
			m.arrived = append(m.arrived, newArrival(&a))
		}
		m.removeFromEach(ctx, roots)
		return m.summary.Failed == 0 && ctx.Err() == nil
	}
}
