package move

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

var (
	errOtherContent = errors.New("its copy has other content, so it stays")
	errNotDurable   = errors.New("the copy may not be on the disk, so its files stay in the source")
)

// RunAndRemove is job.Run for a sync of any policy, which it flushes. It then removes from
// the sources each entry but a directory whose copy is right. What has to stay is a failure.
// If the sources are read through a connection, ask has their Remover do that.
func RunAndRemove(ctx context.Context, req request.Request, env job.Env, ask func([]event.Copied) bool) (job.Result, error) {
	if req.Write.DryRun {
		return job.Run(ctx, req, env)
	}
	m := &mover{req: req, env: env, pair: env.Pair, lostName: map[meta.ID]bool{}}
	req.Write.FlushKept = true
	env.KeepRoot = func(root *os.File) { m.dest = root }
	env.Sink.Arrived = func(a event.Arrival) {
		if !a.Stat.IsDir() {
			m.arrived = append(m.arrived, newArrival(&a))
		}
	}
	result, err := job.Run(ctx, req, env)
	if m.dest != nil {
		defer func() { _ = m.dest.Close() }()
	}
	switch {
	case err != nil, result.Summary.Stopped:
		return result, err
	case !result.Summary.Durable:
		m.fail(errNotDurable)
	case env.Far == nil:
		m.removeFromEach(ctx, env.Select.Roots(env.Pair.SrcDir))
	case !ask(m.describeCopies()):
		m.summary.Failed++
	}
	result.Summary.Failed += m.summary.Failed
	return result, ctx.Err()
}

// removeFromEach gives an entry to the first of the merged trees that has its inode.
func (m *mover) removeFromEach(ctx context.Context, roots []string) {
	byRoot := make([][]arrival, len(roots))
	for _, a := range m.arrived {
		i := a.findIn(roots)
		byRoot[i] = append(byRoot[i], a)
	}
	for i, root := range roots {
		fd, err := fsx.OpenRoot(root)
		if err != nil {
			m.fail(&fs.PathError{Op: "open source", Path: root, Err: err})
			continue
		}
		m.source, m.pair.SrcDir, m.arrived = fsx.Subdirs{Root: fd}, root, byRoot[i]
		m.removeArrived(ctx)
		m.source.Close()
		fsx.Close(fd)
	}
}

// findIn falls back on the first root that has the name, where the entry is then found to have changed.
func (a *arrival) findIn(roots []string) (first int) {
	named := false
	for i := 0; i < len(roots) && len(roots) > 1; i++ {
		var st unix.Stat_t
		switch {
		case unix.Lstat(fsx.Under(roots[i], a.path), &st) != nil:
		case fsx.IDOf(&st) == a.id:
			return i
		case !named:
			first, named = i, true
		}
	}
	return first
}
