package remote

import (
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// patience turns a wait that would never end into a failure.
const patience = 30 * time.Second

// end is one side of a link.
type end struct {
	protocol.Conn
	reader io.Closer
}

// exit does what the end of a process does. A closed link reads no more, so the
// other side's last write would wait for ever if the pipe stayed open.
func (e end) exit() { e.Link.Close(); _ = e.reader.Close() }

func newEnds(t testing.TB) (near, far end) {
	nearReader, farWriter := io.Pipe()
	farReader, nearWriter := io.Pipe()
	near.Link, near.reader = wire.New(nearReader, nearWriter, wire.Options{Timeout: patience}), nearReader
	far.Link, far.reader = wire.New(farReader, farWriter, wire.Options{Timeout: patience}), farReader
	t.Cleanup(func() { near.exit(); far.exit() })
	return near, far
}

// newConns returns the two ends of a link.
func newConns(t testing.TB) (near, far protocol.Conn) {
	nearEnd, farEnd := newEnds(t)
	return nearEnd.Conn, farEnd.Conn
}

// deafConn drops what is sent.
func deafConn(t testing.TB) protocol.Conn {
	near, _ := newConns(t)
	near.Link.Close()
	return near
}

// pipeConnection is a Connection whose far end is a goroutine.
type pipeConnection struct {
	near    end
	running sync.WaitGroup
}

func (c *pipeConnection) Link() *wire.Link { return c.near.Link }
func (c *pipeConnection) Close()           { c.near.exit(); c.running.Wait() }

// runClient runs one task against a server, whose link closes when it returns.
func runClient(t testing.TB, task order, env op.Env, server func(protocol.Conn)) protocol.Result {
	client := clientOf(t, "far", server)
	defer client.Close()
	return client.Run(t.Context(), task.task().Request, env)
}

// runServer serves a client, whose link closes when it returns.
func runServer(t testing.TB, limits Limits, client func(protocol.Conn)) error {
	near, far := newEnds(t)
	served := make(chan error, 1)
	go func() {
		defer far.exit()
		served <- Serve(t.Context(), far.Link, limits)
	}()
	client(near.Conn)
	near.Link.Finish()
	return <-served
}

func say(conn protocol.Conn, messages ...protocol.Message) {
	for _, m := range messages {
		conn.Send(m)
	}
}

// await passes over messages of other types. It returns nil if the link ends.
func await[M protocol.Message](conn protocol.Conn) (none M) {
	for {
		m, _, err := conn.Receive()
		if found, ok := m.(M); ok && err == nil {
			return found
		} else if err != nil {
			return none
		}
	}
}

// order is a task as the tests spell it.
type order struct {
	request.Request
	Selection                request.Selection
	Source, Dest             string
	Pull, Verify, NumericIDs bool
}

func (o order) task() *protocol.Task {
	t := &protocol.Task{Request: o.Request, Listed: o.Selection.List != nil}
	t.Sources, t.Dests = []request.Location{request.Local(o.Source)}, []request.Location{request.Local(o.Dest)}
	t.Select, t.Write.NumericIDs = o.Selection, o.NumericIDs
	if o.Pull {
		t.Sources[0].Host.Name = "far"
	} else {
		t.Dests[0].Host.Name = "far"
	}
	if o.Verify {
		t.Op = request.Verify
	}
	return t
}

// sendTask is what a client does first.
func sendTask(conn protocol.Conn, o order) {
	say(conn, &protocol.Paths{Paths: slices.Collect(o.Selection.List.Paths())}, o.task())
}

func begun(synced event.Summary, checked compare.Summary) *protocol.Result {
	return &protocol.Result{Result: op.Result{Result: job.Result{Began: true, Summary: synced}, Checked: checked}}
}
