package remote

import (
	"context"
	"sync"
	"sync/atomic"

	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/queue"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
)

// relay is a pull from one server, joined to a push to another. Each gets its task from this
// machine alone, and checks the other as it would a client. What passes between them is not read here.
func (c *Client) relay(ctx context.Context, task *protocol.Task, env op.Env) protocol.Result {
	from := c.Source
	down, up := newLane(protocol.IsFromSender), newLane(protocol.IsFromReceiver)
	reports := &reports{env: env, others: func(m protocol.Message) error { return up.take(m, 0) }, result: make(chan *protocol.Result, 1)}
	from.relays, c.relays, from.Ended = true, true, c.Ended
	task.Kernel = fsx.KernelID()
	err := from.connect(ctx, nil)
	if err == nil {
		err = c.connect(ctx, reports.take)
	}
	if err != nil {
		c.Close()
		return protocol.Result{Err: err}
	}
	source, dest := from.session, c.session
	defer source.closeAfterGrace(ctx)()
	defer dest.closeAfterGrace(ctx)()
	work, endWork := source.during(ctx)
	defer endWork()
	sender := from.startSender(task, c.SourceMounts, env.Sink, down.take, endWork)
	task.Retry.Matched = "" // only the sender has a use for it

	var result protocol.Result
	select {
	case <-down.waiting.Ready(): // the offer, so a source that is refused costs the destination nothing
		c.sendTask(task)
		stopDown, stopUp := down.start(work, dest.conn), up.start(work, source.conn)
		result = c.await(work, task, reports) // which stops the receiver cleanly if the source is lost
		stopDown()
		stopUp()
	case <-work.Done():
		result.Err = work.Err()
	case <-dest.ctx.Done():
		return c.lost(result)
	}
	switch {
	case sender.refusal.Load() != nil:
		return from.fromServer(task, sender.refusal.Load())
	case from.session == nil: // closed with the other, which was lost
	case result.Err != nil && source.ctx.Err() != nil:
		defer c.Close()
		return from.lost(result)
	default:
		sender.finish(ctx, &result)
	}
	return result
}

// lane carries one server's messages to the other.
type lane struct {
	carries func(protocol.Message) bool
	waiting *queue.Queue[*protocol.Unread]
	held    atomic.Int64 // the cost of those; a server that keeps to its windows stays far below the limit
}

func newLane(carries func(protocol.Message) bool) *lane {
	return &lane{carries: carries, waiting: queue.New[*protocol.Unread]()}
}

// take refuses all that only a client may say.
func (l *lane) take(m protocol.Message, _ int) error {
	unread, isUnread := m.(*protocol.Unread)
	if !isUnread || !l.carries(m) {
		return protocol.Unexpected(m)
	}
	if l.held.Add(int64(unread.Cost())) > protocol.MaxHeld {
		return wire.Malformed("it sent more than the other end had room for")
	}
	l.waiting.Push(unread)
	return nil
}

// start sends what is waiting, until stop returns.
func (l *lane) start(ctx context.Context, to protocol.Conn) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			m, ok := l.waiting.Wait(ctx.Done())
			if !ok {
				return
			}
			_ = to.SendEncoded(m.Encoded) // whoever reads that link learns why it has ended
			l.held.Add(-int64(m.Cost()))
		}
	})
	return func() { cancel(); sending.Wait() }
}
