package sshlab

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// One direction of a connection holds at most 32 MiB, which is over 60 ms at 500 MB/s.
const (
	blockSize = 256 << 10
	maxBlocks = 128
	maxPieces = 8192
	leastRead = 16 << 10 // a block with less room is given up
)

// relay passes bytes between clients and their servers, late.
type relay struct {
	latency           time.Duration // one way
	faults            Faults
	up, down          atomic.Int64
	connections, open atomic.Int64
	spare             chan []byte // blocks to use again

	mu      sync.Mutex
	resumed chan struct{}   // nil unless stalled
	link    context.Context // ends at the next drop
	cut     context.CancelFunc
}

// connection is what the two directions of one share.
type connection struct {
	link      context.Context
	cut       context.CancelFunc
	delivered atomic.Int64
}

func isPast(bytes, limit int64) bool { return limit > 0 && bytes > limit }

// piece is the result of one read. Reads share a block, so that small ones do not fill the queue.
type piece struct {
	data  []byte
	due   time.Time
	spent []byte // the block, if this is its last piece
}

func newRelay(latency time.Duration, faults Faults) *relay {
	r := &relay{latency: latency, faults: faults, spare: make(chan []byte, 2*maxBlocks)}
	r.link, r.cut = context.WithCancel(context.Background())
	return r
}

// carry returns when both sides have hung up, or the connection is cut. It closes both sockets.
func (r *relay) carry(ctx context.Context, client, server *os.File) {
	r.open.Add(1)
	defer r.open.Add(-1)
	r.mu.Lock()
	link, cut := context.WithCancel(r.link)
	r.mu.Unlock()
	defer cut()
	defer context.AfterFunc(ctx, cut)()
	context.AfterFunc(link, func() { _, _ = client.Close(), server.Close() })
	r.connections.Add(1)

	var directions sync.WaitGroup
	c := &connection{link: link, cut: cut}
	pass := func(from, to *os.File, count *atomic.Int64) {
		queue, held := make(chan piece, maxPieces), make(chan struct{}, maxBlocks)
		directions.Go(func() { r.take(c, from, queue, held, count) })
		directions.Go(func() { r.deliver(c, to, queue, held) })
	}
	pass(client, server, &r.up)
	pass(server, client, &r.down)
	directions.Wait()
}

// take fills the queue. It puts a token in held for each block that it begins.
func (r *relay) take(c *connection, from *os.File, queue chan<- piece, held chan<- struct{}, count *atomic.Int64) {
	defer close(queue)
	var block, room []byte
	for {
		if room == nil {
			held <- struct{}{}
			block = r.newBlock()
			room = block
		}
		n, err := from.Read(room[:r.readable(len(room))])
		r.awaitFlow(c.link)
		if rate := r.faults.BytesPerSecond; rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		count.Add(int64(n))
		p := piece{data: room[:n], due: time.Now().Add(r.latency)}
		if room = room[n:]; len(room) < leastRead || err != nil {
			p.spent, room = block, nil
		}
		queue <- p // even if it is empty, so that a hang-up is late too
		if err != nil {
			return
		}
	}
}

// readable keeps the pieces of a slow link short.
func (r *relay) readable(room int) int {
	const piecesPerSecond = 50
	if rate := r.faults.BytesPerSecond; rate > 0 {
		return min(room, int(rate/piecesPerSecond)+1)
	}
	return room
}

// deliver empties the queue even when nobody listens, so take never waits in vain.
func (r *relay) deliver(c *connection, to *os.File, queue <-chan piece, held <-chan struct{}) {
	link := c.link
	defer func() {
		if !isPast(c.delivered.Load(), r.faults.StallAfter) {
			closeWrite(to)
		}
	}()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for p := range queue {
		if wait := time.Until(p.due); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-link.Done():
			}
		}
		r.awaitFlow(link)
		delivered := c.delivered.Add(int64(len(p.data)))
		if isPast(delivered, r.faults.CutAfter) {
			c.cut()
		}
		if link.Err() == nil && !isPast(delivered, r.faults.StallAfter) {
			_, _ = to.Write(p.data) // the other direction notices a peer that has gone
		}
		if p.spent != nil {
			r.reuse(p.spent)
			<-held
		}
	}
}

func (r *relay) newBlock() []byte {
	select {
	case block := <-r.spare:
		return block
	default:
		return make([]byte, blockSize)
	}
}

func (r *relay) reuse(block []byte) {
	select {
	case r.spare <- block:
	default:
	}
}

// awaitFlow waits out a stall.
func (r *relay) awaitFlow(link context.Context) {
	r.mu.Lock()
	resumed := r.resumed
	r.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-link.Done():
		}
	}
}

func (r *relay) stall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed == nil {
		r.resumed = make(chan struct{})
	}
}

func (r *relay) resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed != nil {
		close(r.resumed)
		r.resumed = nil
	}
}

func (r *relay) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.link, r.cut = context.WithCancel(context.Background())
}
