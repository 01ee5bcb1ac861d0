package send

import (
	"context"
	"runtime"
	"sync"
	"time"

	"ringsync/internal/core/record"
	"ringsync/internal/remote/protocol"
)

// A login is mostly waiting, and takes as long as listing tens of thousands of files. So the first walk can run beside it.

const (
	// longestHeadStart keeps a run from acting on what the source held before its user went to look for a password.
	longestHeadStart = 2 * time.Second
	mostHeldBack     = 4 << 20
)

// listersDuringLogin leaves ssh a processor for its key exchange.
func listersDuringLogin() int { return max(runtime.NumCPU()-1, 1) }

// WalkAhead begins the first walk before there is a connection. Start, if it follows, must be given the same context.
// It does nothing if the walk depends on the receiver, or is shared with others.
func (s *Sender) WalkAhead(ctx context.Context) {
	if s.followsLinks() || s.opts.Skip != nil || s.opts.ReadOnce != nil {
		return
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.offer.Provenance, s.aheadSince = record.ProvenanceOf(s.real, s.opts.File), time.Now()
	s.owners, s.ahead = newBacklog(s.ctx), newPass(s)
	s.ahead.backlog = newBacklog(s.ahead.ctx)
	s.ahead.start(nil)
}

// sendOffer follows it with the first walk, unless that needs to be told where symlinks must not lead.
func (s *Sender) sendOffer() {
	isFresh := s.ahead != nil && time.Since(s.aheadSince) < longestHeadStart
	if isFresh {
		s.offer.Provenance.Clock = record.Clock()
	} else {
		s.offer.Provenance = record.ProvenanceOf(s.real, s.opts.File)
	}
	s.conn.Send(&s.offer)
	s.owners.release(s.conn.SendEncoded)

	p := s.ahead
	s.ahead = nil
	if isFresh {
		p.listing.conn, p.content.conn = s.conn, s.conn
		s.pass.Store(p)
		s.conn.Send(&protocol.WalkBegins{})
		p.running.Go(func() { p.backlog.release(p.listing.sendEncoded) })
	} else if p.end(); !s.followsLinks() {
		s.obey(&protocol.Walk{})
	}
}

func (s *Sender) sendOwner(m *protocol.Owner) {
	if !s.owners.takes(m) {
		s.conn.Send(m)
	}
}

// list sends a message of the walk. An error would mean that the pass is over, which the walk is about to notice.
func (p *pass) list(m protocol.Message) {
	if !p.backlog.takes(m) {
		_ = p.listing.send(m)
	}
}

// backlog holds messages until there is a connection. A nil one holds none.
type backlog struct {
	ctx      context.Context
	released chan struct{} // closed once all that it held has been sent

	mu   sync.Mutex
	held []protocol.Encoded
	cost int
	shut bool
}

func newBacklog(ctx context.Context) *backlog {
	return &backlog{ctx: ctx, released: make(chan struct{})}
}

// takes returns false when it is the caller's turn to send the message. That may be after a wait.
func (b *backlog) takes(m protocol.Message) bool {
	return b != nil && (b.add(m) || !b.await())
}

// await returns true once the backlog has been sent, and false if it never will be.
func (b *backlog) await() bool {
	if b == nil {
		return true
	}
	select {
	case <-b.released:
		return true
	case <-b.ctx.Done():
		return false
	}
}

func (b *backlog) add(m protocol.Message) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shut || b.cost >= mostHeldBack {
		return false
	}
	encoded := protocol.Encode(m)
	b.held, b.cost = append(b.held, encoded), b.cost+encoded.Cost()
	return true
}

// release sends what is held. After an error, nothing more can be sent by anyone.
func (b *backlog) release(send func(protocol.Encoded) error) {
	if b == nil {
		return
	}
	defer close(b.released)
	b.mu.Lock()
	held := b.held
	b.held, b.shut = nil, true
	b.mu.Unlock()
	for _, m := range held {
		if send(m) != nil {
			return
		}
	}
}
