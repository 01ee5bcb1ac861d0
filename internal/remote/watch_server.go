package remote

import (
	"context"
	"sync"

	"ringsync/internal/core/job"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/send"
	"ringsync/internal/request"
)

// lookout is the far half of a watch whose source the server has. It lasts from one task to the next.
type lookout struct {
	*watch.Lookout
	source request.Path
	// stopReports returns once no more changes will be sent.
	stopReports func()
}

// close may be called on nil.
func (l *lookout) close() {
	if l != nil {
		l.stopReports()
		l.Close()
	}
}

// sendRound is send for a round of a watch.
func (s *server) sendRound(t *serverTask) error {
	asked, source := t.task.Lookout, t.task.Source().Path
	dirty := asked.Round.Changes
	if s.lookout == nil || s.lookout.source != source { // only this task's path has been checked
		s.lookout.close()
		s.lookout, dirty.All = &lookout{watch.NewLookout(string(source), t.trees.Select, asked.Memory), source, func() {}}, true
	}
	l, env := s.lookout, job.Env{Trees: t.trees}
	l.stopReports()
	dirty.All = dirty.All || t.task.Listed
	away, err := l.Begin(dirty, &env)
	if err == nil {
		opts := send.Options{Select: t.trees.Select, Walked: env.Select, Skip: env.Skip}
		if !asked.Round.IsFirst {
			opts.MayDelete = l.MayDelete
		}
		err = s.send(t, opts, away)
	}
	s.conn.Send(&protocol.Sight{Sight: l.End(t.wasComplete.Load())})
	l.startReports(s.ctx, s.conn)
	return err
}

func (l *lookout) startReports(ctx context.Context, conn protocol.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for ctx.Err() == nil {
			if changes := l.Await(ctx); !changes.None() {
				conn.Send(&protocol.Changed{Changes: protocol.Bounded(changes)})
			}
		}
	})
	l.stopReports = func() { cancel(); reporting.Wait() }
}
