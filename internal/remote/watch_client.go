package remote

import (
	"cmp"
	"context"
	"os"
	"sync"

	"ringsync/internal/core/job"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// watchedSource is a watch.Source on a server. Each round is an ordinary pull or relay, by this
// machine's own request. All that the server adds is when to look, and what to leave alone.
type watchedSource struct {
	client *Client
	run    job.Runner
	next   protocol.Lookout // for the sender's task

	mu      sync.Mutex
	sight   *watch.Sight
	changes watch.Changes
	changed chan struct{}
}

// Watched returns the far source as that of a watch. run must make its syncs by c, which must Stay.
func (c *Client) Watched(run job.Runner) watch.Source {
	w := &watchedSource{client: c, run: run, changed: make(chan struct{}, 1)}
	cmp.Or(c.Source, c).watched = w
	return w
}

func (w *watchedSource) Sync(ctx context.Context, req request.Request, env job.Env, round watch.Round) (job.Result, watch.Sight, error) {
	w.next.Round = watch.Round{Changes: protocol.Bounded(round.Changes), IsFirst: round.IsFirst}
	watch.NoteDest(&env, func(root *os.File) { w.client.dest = watchedSignature(root) })
	result, err := w.run(ctx, req, env)

	w.mu.Lock()
	defer w.mu.Unlock()
	sight := w.sight
	if w.sight = nil; sight == nil { // so it is not known whether the round was kept from deleting
		return result, watch.Sight{}, cmp.Or[error](err, &LostError{cmp.Or(w.client.Source, w.client).Name, wire.ErrClosed})
	}
	w.next.Memory = sight.Memory
	return result, *sight, err
}

// ahead takes the lookout's messages, which belong to no task, before others sees them. It may be called on nil.
func (w *watchedSource) ahead(others handler) handler {
	if w == nil {
		return others
	}
	return func(m protocol.Message, cost int) error {
		switch m := m.(type) {
		case *protocol.Sight:
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sight = &m.Sight
		case *protocol.Changed:
			w.note(m.Changes)
		default:
			return others(m, cost)
		}
		return nil
	}
}

func (w *watchedSource) note(changes watch.Changes) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes.Add(changes)
	w.changes = protocol.Bounded(w.changes)
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watchedSource) Await(ctx context.Context) (changes watch.Changes) {
	for changes.None() && ctx.Err() == nil {
		select {
		case <-w.changed:
		case <-ctx.Done():
		}
		w.mu.Lock()
		changes, w.changes = w.changes, watch.Changes{}
		w.mu.Unlock()
	}
	return changes
}

// Close leaves the connection to the client.
func (*watchedSource) Close() {}
