package receive

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"ringsync/internal/core/source"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/queue"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
)

// pass is one walk, and the requests that go with it.
type pass struct {
	source           *Source
	listing, content window
	steps            *queue.Queue[step]
	// unfinished counts the steps that are queued or under way, and one more until the last has come.
	unfinished atomic.Int64
	finished   chan struct{}
	spareDirs  atomic.Int64 // how many more steps may linger

	mu        sync.Mutex // held while a message is checked and queued
	abandoned bool       // so its messages are dropped
	tree      tree
	requests  requests
}

func newPass(s *Source) *pass {
	p := &pass{source: s, steps: queue.New[step](), finished: make(chan struct{})}
	p.listing.size, p.content.size = protocol.ListingWindow, protocol.ContentWindow
	p.tree.open, p.requests.open = map[uint64]*node{}, map[uint64]*pending{}
	p.unfinished.Store(1)
	const mostLingering, descriptorsForEach = 256, 32 // it takes two, and the workers have planned on the rest
	p.spareDirs.Store(int64(min(mostLingering, fsx.SpareDescriptors()/descriptorsForEach)))
	return p
}

func (p *pass) NewReader(ctx context.Context, onCopy func(bytes int)) source.Reader {
	return &reader{ctx: ctx, pass: p, onCopy: onCopy, arrived: queue.New[arrival]()}
}

func (p *pass) Close() { p.abandon() }

func (p *pass) handle(m protocol.Message, cost int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch m.(type) {
	case *protocol.Begin, *protocol.Content, *protocol.Reuse, *protocol.AskSums, *protocol.Reply:
		if p.abandoned {
			return nil
		}
		return cmp.Or(p.content.fill(cost), p.takeArrival(m, cost))
	case *protocol.Listing, *protocol.Leave, *protocol.WalkFailure, *protocol.WalkEnds:
		if p.abandoned {
			return nil
		}
		return cmp.Or(p.listing.fill(cost), p.takeStep(m, cost))
	}
	return protocol.Unexpected(m)
}

func (p *pass) queueStep(s step) {
	p.unfinished.Add(1)
	p.steps.Push(s)
}

func (p *pass) finishStep() {
	if p.unfinished.Add(-1) == 0 {
		close(p.finished)
	}
}

// abandon stops listening to the sender, and queues what ends the directories and requests that are open.
func (p *pass) abandon() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.abandoned {
		return
	}
	p.abandoned = true
	for _, r := range p.requests.open {
		r.reader.arrived.Push(arrival{pending: r})
	}
	if p.tree.ended {
		return
	}
	for _, n := range p.tree.open {
		p.closeNode(n)
	}
	p.finishStep()
}

// window counts what the sender has sent and has not been given credit for.
type window struct {
	size      int64
	used      atomic.Int64
	dealtWith atomic.Int64 // of used
}

func (w *window) fill(cost int) error {
	if w.used.Add(int64(cost))-int64(cost) >= w.size {
		return wire.Malformed("it sent more than it had credit for")
	}
	return nil
}

// release returns the credit to send. That is usually none, so that messages for it are few.
func (w *window) release(cost int) uint32 {
	const grantsPerWindow, largestGrant = 8, 512 << 10 // a sender may use only part of a large window
	if w.dealtWith.Add(int64(cost)) < min(w.size/grantsPerWindow, largestGrant) {
		return 0
	}
	credit := w.dealtWith.Swap(0)
	w.used.Add(-credit)
	return uint32(credit)
}

func (p *pass) release(listing, content int) {
	if credit := (protocol.Credit{Listing: p.listing.release(listing), Content: p.content.release(content)}); credit != (protocol.Credit{}) {
		p.source.conn.Send(&credit)
	}
}
