package move

import (
	"context"
	"path"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// If RunAndRemove reads its sources through a connection, neither machine can look at
// both a file and its copy. So the one hashes the copy, and the other the file.

// proofHash decides whether a source may go. Files can be made to collide in the default hash, and not in this one.
const proofHash = digest.BLAKE3

// describeCopies leaves out, as failures, the files whose copies cannot be read.
func (m *mover) describeCopies(ctx context.Context) (all []event.Copied) {
	hasher := &digest.Reader{Hash: proofHash}
	defer hasher.Close()
	for _, a := range m.arrived {
		one := event.Copied{Path: a.path, WasThere: a.wasThere, InView: a.inView}
		one.Inode.Stat = meta.Stat{ID: a.id, Mode: uint32(a.kind), Size: a.size, Mtime: a.mtime, Ctime: a.ctime}
		if m.mustCompare(&a) {
			sum, err := hashBelow(ctx, hasher, int(m.dest.Fd()), m.pair.Counterpart(a.path))
			if err != nil {
				m.fail(problem.Entry("remove", m.env.Far.Source.Spell(0, a.path), errNoCopy(err)))
				continue
			}
			one.Inode.Sum, one.Inode.Known = sum, plan.Sum
		}
		all = append(all, one)
	}
	return all
}

func hashBelow(ctx context.Context, hasher *digest.Reader, root int, file string) (plan.Hash, error) {
	dir, err := fsx.OpenLong(root, path.Dir(file), unix.O_PATH, false)
	if err != nil {
		return plan.Hash{}, err
	}
	defer fsx.Close(dir)
	fd, _, err := fsx.OpenContent(dir, path.Base(file), false)
	if err != nil {
		return plan.Hash{}, err
	}
	defer fsx.Close(fd)
	sum, _, err := hasher.File(ctx, fd, false)
	return sum, err
}

// Remover returns the part of RunAndRemove that takes place at the merged trees' roots.
// That reports whether all the entries have gone, and tells failure why any stays.
func Remover(roots []string, failure func(error)) func(context.Context, []event.Copied) bool {
	m := &mover{lostName: map[meta.ID]bool{}}
	m.env.Sink = event.Sink{Failure: failure}
	return func(ctx context.Context, copied []event.Copied) bool {
		m.arrived, m.sums, m.summary.Failed = nil, map[string]plan.Hash{}, 0
		for _, one := range copied {
			m.arrived = append(m.arrived, newArrival(&event.Arrival{Path: one.Path, Stat: one.Inode.Stat, WasThere: one.WasThere, InView: one.InView}))
			if one.Inode.Known&plan.Sum != 0 {
				m.sums[one.Path] = one.Inode.Sum
			}
		}
		m.removeFromEach(ctx, roots)
		return m.summary.Failed == 0 && ctx.Err() == nil
	}
}
