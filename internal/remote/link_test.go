package remote

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
)

// patience turns a wait that would never end into a failure.
const patience = 30 * time.Second

// newConns returns the two ends of a link.
func newConns(t testing.TB) (near, far protocol.Conn) {
	nearReader, farWriter := io.Pipe()
	farReader, nearWriter := io.Pipe()
	near.Link = wire.New(nearReader, nearWriter, wire.Options{Timeout: patience})
	far.Link = wire.New(farReader, farWriter, wire.Options{Timeout: patience})
	t.Cleanup(func() { near.Link.Close(); far.Link.Close() })
	return near, far
}

// deafConn drops what is sent.
func deafConn(t testing.TB) protocol.Conn {
	near, _ := newConns(t)
	near.Link.Close()
	return near
}

// pipeConnection is a Connection whose far end is a goroutine.
type pipeConnection struct {
	link    *wire.Link
	running sync.WaitGroup
}

func (c *pipeConnection) Link() *wire.Link { return c.link }
func (c *pipeConnection) Close()           { c.link.Close(); c.running.Wait() }

// runClient runs one task against a server, whose link closes when it returns.
func runClient(t testing.TB, task protocol.Task, env Env, server func(protocol.Conn)) protocol.Result {
	client := &Client{Name: "far", Dial: func(context.Context) (Connection, error) {
		near, far := newConns(t)
		c := &pipeConnection{link: near.Link}
		c.running.Go(func() {
			defer far.Link.Close()
			server(far)
			far.Link.Finish()
		})
		return c, nil
	}}
	defer client.Close()
	return client.Run(t.Context(), task, env)
}

// runServer serves a client, whose link closes when it returns.
func runServer(t testing.TB, limits Limits, client func(protocol.Conn)) error {
	near, far := newConns(t)
	served := make(chan error, 1)
	go func() {
		defer far.Link.Close()
		served <- Serve(t.Context(), far.Link, limits)
	}()
	client(near)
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

// sendTask is what a client does first.
func sendTask(conn protocol.Conn, task protocol.Task) {
	conn.Send(&protocol.Paths{Paths: task.Selection.Paths})
	conn.Send(&task)
}
