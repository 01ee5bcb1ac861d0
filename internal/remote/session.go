// Package remote runs a sync or a verification between two machines.
//
// The client is where the user is, and the server is "ringsync serve" at the far
// end. Either can be the sender, which has the source (package send). The other is
// the receiver: it runs the same job as for a local source (package receive), so
// every guard and guarantee is the local one. With two servers, one is each, and the client relays.
package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/wire"
)

// A handler takes each message that arrives. It must not wait for anything to be
// sent, or both ends could wait for each other. An error ends the session.
type handler func(m protocol.Message, cost int) error

// session is one end of a connection, with the goroutine that reads it.
type session struct {
	conn protocol.Conn
	ctx  context.Context // ends with the connection, and its cause says why
	end  context.CancelCauseFunc

	mu      sync.Mutex
	handler handler
	// receiver is that of the last task in which this end had one.
	receiver atomic.Pointer[receive.Source]
}

func newSession(link *wire.Link) *session {
	s := &session{conn: protocol.Conn{Link: link}}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *session) setHandler(h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = h
}

// listen reads until the session ends, and gives each message to take.
func (s *session) listen(take handler) {
	for {
		m, cost, err := s.conn.Receive()
		if err == nil {
			err = take(m, cost)
		} else if !errors.Is(err, wire.ErrMalformed) {
			s.clearBacklog()
		}
		if err != nil {
			s.fail(err)
			return
		}
	}
}

// clearBacklog lets the receiver keep what has crossed a link that is lost. It may be waiting for more, so that has a limit.
func (s *session) clearBacklog() {
	const pause = 5 * time.Millisecond
	receiver := s.receiver.Load()
	if receiver == nil {
		return
	}
	s.conn.Link.Close() // so that nothing waits to be sent
	for start := time.Now(); receiver.HasBacklog() && s.ctx.Err() == nil && time.Since(start) < grace; {
		time.Sleep(pause)
	}
}

// handle gives a message to the task at hand.
func (s *session) handle(m protocol.Message, cost int) error {
	s.mu.Lock()
	h := s.handler
	s.mu.Unlock()
	if h == nil {
		return protocol.Unexpected(m)
	}
	return h(m, cost)
}

func (s *session) fail(why error) {
	s.end(why)
	s.conn.Link.Close()
}

// during returns a context that ends with ctx or with the session.
func (s *session) during(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { forget(); cancel() }
}

// grace is how long an end that has been told to stop may take to say its last words.
const grace = time.Second

// closeAfterGrace sees to it that a link which takes no more bytes cannot keep a stopped run waiting.
func (s *session) closeAfterGrace(ctx context.Context) (forget func() bool) {
	return context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { s.fail(wire.ErrClosed) }) })
}
