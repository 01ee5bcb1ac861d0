package send

import (
	"context"
	"sync"
	"time"

	"ringsync/internal/remote/protocol"
)

// window holds back messages until the receiver has room for them.
type window struct {
	ctx  context.Context
	conn protocol.Conn

	turn    sync.Mutex // held while sending, so messages leave in the order in which they took credit
	mu      sync.Mutex
	left    int64
	flight  flight
	granted chan struct{}
	// large is held for all of a large file, so that those finish one after another.
	large chan struct{}
}

func newWindow(ctx context.Context, conn protocol.Conn, size int64) *window {
	return &window{ctx: ctx, conn: conn, left: size, granted: make(chan struct{}, 1), large: make(chan struct{}, 1)}
}

// send sends nothing once the context has ended: a walk that is cut short must not look complete.
func (w *window) send(m protocol.Message) error { return w.sendEncoded(protocol.Encode(m)) }

func (w *window) sendEncoded(encoded protocol.Encoded) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	for !w.take(encoded.Cost()) && w.ctx.Err() == nil {
		select {
		case <-w.granted:
		case <-w.ctx.Done():
		}
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	return w.conn.SendEncoded(encoded)
}

func (w *window) take(cost int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.left <= 0 || !w.flight.hasRoom() {
		return false
	}
	w.left -= int64(cost)
	w.flight.send(int64(cost), time.Now)
	return true
}

func (w *window) grant(credit uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.left += int64(credit)
	w.flight.credit(int64(credit), time.Now())
	select {
	case w.granted <- struct{}{}:
	default:
	}
}
