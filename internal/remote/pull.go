package remote

import (
	"context"
	"errors"
	"sync/atomic"

	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// pull has the server send, and is the receiver itself.
func (c *Client) pull(ctx context.Context, task *protocol.Task, env op.Env) protocol.Result {
	opts, err := receiverOptions(task, env.Select, false)
	if err == nil {
		err = c.connect(ctx, nil)
	}
	if err != nil {
		return protocol.Result{Err: err}
	}
	s := c.session
	defer s.closeAfterGrace(ctx)()
	ctx, cancel := s.during(ctx)
	defer cancel()
	work, endWork := context.WithCancel(ctx)
	defer endWork()
	source := receive.New(work, s.conn, opts)
	s.receiver.Store(source)
	sender := c.startSender(task, task.Mounts, env.Sink, source.Handle, endWork)
	task.Mounts = nil // the server checks them
	result := (&receiving{task: task, env: env, source: source}).run(work)
	switch {
	case sender.refusal.Load() != nil:
		return c.fromServer(task, sender.refusal.Load())
	case errors.Is(result.Err, wire.ErrMalformed):
		s.fail(result.Err)
		return c.lost(result)
	case s.ctx.Err() != nil && work.Err() != nil:
		return c.lost(result)
	}
	sender.finish(ctx, &result)
	return result
}

// toldToSender is all that a server which sends needs to know. Nothing else can make it remove a file.
func toldToSender(task *protocol.Task, mounts []request.Path) *protocol.Task {
	const descriptorsPerJob = 32 // the sender has one file on its way for each job, and one directory open
	told := request.Request{Op: task.Op, Sources: task.Sources, Into: task.Into, Mounts: mounts, Select: task.Select, Copy: task.Copy, Hash: task.Hash}
	told.GoneDisks, told.Write.DryRun, told.Policy.Delete.When = task.GoneDisks, task.Write.DryRun, task.Policy.Delete.When
	told.Retry.Matched, told.Retry.Began = task.Retry.Matched, task.Retry.Began
	told.Move.AfterSync, told.Move.DropXattrs = task.Move.AfterSync && !task.Write.DryRun, task.Move.DropXattrs
	told.Policy.Dialect, told.Policy.Atimes, told.Policy.OmitImpliedDirs = task.Policy.Dialect, task.Policy.Atimes, task.Policy.OmitImpliedDirs
	told.Write.NumericIDs, told.Copy.Jobs = task.Write.NumericIDs, fsx.FitJobs(task.Copy.Jobs, descriptorsPerJob)
	return &protocol.Task{Request: told, Listed: task.Listed, Recursive: task.Recursive, Progress: task.Progress, Stay: task.Stay}
}

// farSender is a server that sends, during one task. It takes what that says to the client, and passes on the rest.
type farSender struct {
	session  *session
	task     *protocol.Task
	sink     event.Sink
	receiver handler
	refused  func()

	hasBegun  bool // its first message for the receiver has come
	refusal   atomic.Pointer[protocol.Result]
	finishing atomic.Bool
	ended     chan struct{}
}

// startSender needs a connection. refused is called if the server will not send.
func (c *Client) startSender(task *protocol.Task, mounts []request.Path, sink event.Sink, receiver handler, refused func()) *farSender {
	f := &farSender{session: c.session, task: task, sink: sink, receiver: receiver, refused: refused, ended: make(chan struct{})}
	c.session.setHandler(f.take)
	told := toldToSender(task, mounts)
	if c.watched != nil {
		told.Lookout = &c.watched.next
	}
	c.sendTask(told)
	return f
}

func (f *farSender) take(m protocol.Message, cost int) error {
	isRsync := f.task.Policy.IsRsync()
	switch m := m.(type) {
	case *protocol.Progress:
		f.sink.Meter.ShowTotals(m.Reading)
	case *protocol.Failure: // of an operand
		if !isRsync {
			return protocol.Unexpected(m)
		}
		f.sink.Failure(m.Err)
	case *protocol.Warning:
		if !isRsync || f.hasBegun {
			return protocol.Unexpected(m)
		}
		f.sink.Warn(&m.Problem)
	case *protocol.Away: // the receiver reads its request only once it has the offer
		if f.hasBegun || !f.task.Stay {
			return protocol.Unexpected(m)
		}
		f.hasBegun = true
		watch.KeepAway(&f.task.Write, m.Paths)
	case *protocol.Result:
		return f.takeResult(m)
	default:
		if f.hasBegun = true; !f.finishing.Load() {
			return f.receiver(m, cost)
		}
	}
	return nil
}

// takeResult accepts a refusal, and the answer to finish. Only the receiver can say that the work is done.
func (f *farSender) takeResult(m *protocol.Result) error {
	isRefusal := !m.Began && !f.hasBegun
	if !isRefusal && !f.finishing.Load() {
		return protocol.Unexpected(m)
	}
	f.session.setHandler(nil)
	if close(f.ended); isRefusal {
		f.refusal.Store(&protocol.Result{Err: m.Err})
		f.refused()
	}
	return nil
}

// finish readies a server that stays for its next task. Any other ends with its connection.
func (f *farSender) finish(ctx context.Context, result *protocol.Result) {
	if !f.task.Stay {
		return
	}
	f.finishing.Store(true)
	f.session.conn.Send(&protocol.Stop{Complete: result.Err == nil && result.Summary.Failed == 0})
	select {
	case <-f.ended:
	case <-f.session.ctx.Done():
	case <-ctx.Done():
		f.session.fail(wire.ErrClosed)
	}
}
