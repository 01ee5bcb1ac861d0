package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

const signalLag = 50 * time.Millisecond

// Connection is a link to a server, and whatever carries it.
type Connection interface {
	Link() *wire.Link
	// Close returns when no process of the connection is left on this machine.
	Close()
}

// Client runs tasks on one server. It logs in for the first, and again after one has reported a lost link.
type Client struct {
	// Name is the server's, for messages.
	Name string
	Dial func(context.Context) (Connection, error)
	// Ended, if set, is called from any goroutine when a connection has ended.
	Ended func()
	// Home, if set, is told from any goroutine where a server that stays has its home.
	Home func(path string)
	// Stay keeps the server, and its lock on the destination, from one request to the next.
	Stay bool
	// Source is set if the source is on a second server. Its tasks, its bytes and its closing are
	// this client's business. SourceMounts must be mount points there.
	Source       *Client
	SourceMounts []request.Path

	relays         bool
	watched        *watchedSource // nil unless the server has the source of a watch
	connection     Connection
	session        *session
	dest           meta.Signature // after the last task that said Stay
	sent, received int64          // by connections that are closed
}

// LostError is a link that ended before its task did.
type LostError struct {
	Name string
	Why  error
}

func (e *LostError) Error() string { return fmt.Sprintf("%s: %v", e.Name, e.Why) }
func (e *LostError) Unwrap() error { return e.Why }

// DialError is a login that did not lead to a ringsync.
type DialError struct{ error }

func (e DialError) Unwrap() error { return e.error }

// Run does one request, whose Mounts are the server's. The result's Err is a refusal, unless it Began;
// then it is a *LostError, or says that the task was stopped. With a LostError, the counts may be lacking.
func (c *Client) Run(ctx context.Context, req request.Request, env op.Env) protocol.Result {
	sink, list := &env.Sink, req.Select.List
	task := protocol.Task{
		Request: req, Stay: c.Stay, SameDest: c.dest, Listed: list != nil, Recursive: list != nil && list.Recursive,
		Progress: sink.Meter != nil, Actions: sink.Action != nil, Left: sink.Left != nil,
	}
	if err := cmp.Or(job.CheckDescriptors(), checkLength(listOf(&task))); err != nil {
		return protocol.Result{Err: err}
	}
	if !task.Fits() {
		return protocol.Result{Err: fmt.Errorf("at most %d patterns, of %d MiB in all, can be sent to another machine", wire.MaxItems, wire.MaxMessage>>20)}
	}
	if c.session != nil && c.session.ctx.Err() != nil { // between two tasks
		return c.lost(protocol.Result{})
	}
	run := c.push
	switch {
	case !task.HasSender():
		run = c.ask
	case c.Source != nil:
		run = c.relay
	case task.Pulls():
		run = c.pull
	}
	result := run(ctx, &task, env)
	if _, lost := errors.AsType[*LostError](result.Err); lost { // Ctrl-C reaches ssh too, which may notice it first
		select {
		case <-ctx.Done():
		case <-time.After(signalLag):
		}
	}
	if ctx.Err() != nil {
		result.Err = ctx.Err()
	}
	if result.Dest.Inode != 0 {
		c.dest = result.Dest
	}
	return result
}

func (c *Client) connect(ctx context.Context, h handler) (err error) {
	if c.session != nil {
		c.session.setHandler(h)
		return nil
	}
	if c.connection, err = c.Dial(ctx); err != nil {
		c.connection = nil
		return DialError{err}
	}
	c.session = newSession(c.connection.Link())
	c.session.conn.Relays = c.relays
	c.session.setHandler(h)
	if c.Ended != nil {
		context.AfterFunc(c.session.ctx, c.Ended)
	}
	go c.session.listen(c.takeHome(c.watched.ahead(c.session.handle)))
	return nil
}

// takeHome comes before the handler of any task.
func (c *Client) takeHome(others handler) handler {
	return func(m protocol.Message, cost int) error {
		home, isHome := m.(*protocol.Home)
		if !isHome {
			return others(m, cost)
		}
		if c.Home != nil {
			c.Home(home.Path)
		}
		return nil
	}
}

// Bytes returns how many have been sent and received, in all connections so far.
func (c *Client) Bytes() (sent, received int64) {
	if c.connection != nil {
		sent, received = c.connection.Link().Bytes()
	}
	if c.Source != nil {
		toSource, fromSource := c.Source.Bytes()
		sent, received = sent+toSource, received+fromSource
	}
	return c.sent + sent, c.received + received
}

// Close ends the connection, if there is one.
func (c *Client) Close() {
	if c.connection != nil {
		c.session.fail(wire.ErrClosed)
		c.connection.Close()
		sent, received := c.connection.Link().Bytes()
		c.sent, c.received = c.sent+sent, c.received+received
		c.connection, c.session = nil, nil
	}
	if c.Source != nil {
		c.Source.Close()
	}
}

// listOf returns the paths that go ahead of a task.
func listOf(task *protocol.Task) []string {
	return slices.AppendSeq(task.Select.Rsync.Entries, task.Select.List.Paths())
}

func checkLength(list []string) error {
	held := 0
	for _, path := range list {
		held += protocol.HeldFor(path)
	}
	if held > protocol.MaxHeld {
		return errors.New("--files-from: the list is too long to be sent to another machine; split it")
	}
	return nil
}

func (c *Client) sendTask(task *protocol.Task) {
	if list := listOf(task); len(list) > 0 {
		for _, paths := range protocol.Chunks(list) {
			c.session.conn.Send(&protocol.Paths{Paths: paths})
		}
	}
	c.session.conn.Send(task)
}

// lost closes the connection first, so that what ssh has to say comes before our own words.
func (c *Client) lost(result protocol.Result) protocol.Result {
	result.Began, result.Err = true, &LostError{c.Name, context.Cause(c.session.ctx)}
	c.Close()
	return result
}

func (c *Client) fromServer(task *protocol.Task, result *protocol.Result) protocol.Result {
	if result.Err != nil && !task.Policy.IsRsync() { // which names no host in its messages
		result.Err = fmt.Errorf("%s: %w", c.Name, result.Err)
	}
	return *result
}

// push opens the source before it logs in, so that a mistake there costs no password.
func (c *Client) push(ctx context.Context, task *protocol.Task, env op.Env) protocol.Result {
	opts := send.Options{Select: env.Select, Walked: env.Select, ReadOnce: env.ReadOnce, Skip: env.Skip, MayDelete: env.MayDelete}
	if !task.Listed {
		opts.Select.List = nil // it only narrows one round of a watch
	}
	sender, err := prepareSender(ctx, task, opts, env.Sink, nil)
	if err != nil {
		return protocol.Result{Err: err}
	}
	counting, stopCounting := context.WithCancel(ctx)
	defer stopCounting()
	if task.Policy.IsRsync() && task.Progress { // only the sender knows what the operands select
		sender.CountAhead(counting, env.Sink.Meter)
	}
	reports := &reports{env: env, others: sender.Handle, result: make(chan *protocol.Result, 1)}
	if c.session == nil {
		sender.WalkAhead(ctx)
	}
	if err := c.connect(ctx, reports.take); err != nil {
		sender.Close()
		return protocol.Result{Err: err}
	}
	s := c.session
	defer s.closeAfterGrace(ctx)()
	defer sender.Close() // which may wait for the link, so the grace outlasts it
	c.sendTask(task)
	sender.Start(ctx, s.conn)
	return c.await(ctx, task, reports)
}

func (c *Client) await(ctx context.Context, task *protocol.Task, reports *reports) protocol.Result {
	s := c.session
	for stopped := ctx.Done(); ; {
		select {
		case result := <-reports.result:
			return c.fromServer(task, result)
		case <-stopped:
			s.conn.Send(&protocol.Stop{})
			stopped = nil
		case <-s.ctx.Done():
			if len(reports.result) == 0 {
				return c.lost(protocol.Result{})
			}
		}
	}
}
