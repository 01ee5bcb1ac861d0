// Package wire carries messages between two ringsyncs: in order, compressed where
// that pays, and over several channels at once. It knows nothing of what they say.
//
// The messages form one stream of bytes, which is cut into numbered frames. Each
// frame goes by whichever channel is free, and the far end puts them in order.
// docs/dev/protocol.md has the layout.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

// MaxMessage is the most bytes in the body of a message.
const MaxMessage = 16 << 20

// Why a link ends.
var (
	ErrClosed    = errors.New("the connection closed")
	ErrStalled   = errors.New("nothing came over the connection")
	ErrMalformed = errors.New("the other end broke the protocol")
)

// Malformed returns an ErrMalformed that says how.
func Malformed(how string) error { return fmt.Errorf("%w: %s", ErrMalformed, how) }

// Options are one end's settings.
type Options struct {
	// Timeout is how long Receive waits without any byte arriving; 0 is for ever.
	Timeout time.Duration
	// Heartbeat is the longest time between two frames that are sent; 0 is no limit.
	Heartbeat time.Duration
	// BytesPerSecond limits what is sent; 0 is no limit.
	BytesPerSecond int64
	// Counted, if set, is told the total of both directions after each frame, from any goroutine.
	Counted func(bytes int64)
}

// Link is one end of a connection. Any goroutine may send, and one may receive.
type Link struct {
	ctx    context.Context
	cancel context.CancelFunc
	out    *outbox
	in     *inbox
	bodies spareBodies
}

// traffic counts the bytes on all channels.
type traffic struct {
	sent, received atomic.Int64
	counted        func(int64)
}

func (t *traffic) frameEnded() {
	if t.counted != nil {
		t.counted(t.sent.Load() + t.received.Load())
	}
}

// New returns a link over one channel. Close must follow.
func New(r io.Reader, w io.WriteCloser, opts Options) *Link {
	l, counts := &Link{}, &traffic{counted: opts.Counted}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.out, l.in = newOutbox(l.ctx, opts, counts), newInbox(l.ctx, opts.Timeout, counts)
	l.Join(func() (io.Reader, io.WriteCloser, error) { return r, w, nil })
	return l
}

// Join adds the channel that open returns, unless that fails. The far end may
// send by it as soon as open has been called.
func (l *Link) Join(open func() (io.Reader, io.WriteCloser, error)) {
	l.in.channels.Add(1)
	r, w, err := open()
	if err != nil {
		go l.in.deliver(arrival{err: io.EOF})
		return
	}
	go l.in.readFrom(r)
	l.out.writeTo(w)
}

// Send queues a message whose body is the parts together. It waits while the link
// is full. An error says only that nothing more can be sent: Receive tells why.
func (l *Link) Send(kind byte, parts ...[]byte) error {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	var head [1 + binary.MaxVarintLen64]byte
	return l.out.write(binary.AppendUvarint(append(head[:0], kind), uint64(length)), parts)
}

// Receive returns the next message. The body is the caller's, to keep or to Recycle.
func (l *Link) Receive() (kind byte, body []byte, err error) {
	var length uint64
	if kind, err = l.in.ReadByte(); err == nil {
		length, err = binary.ReadUvarint(l.in)
	}
	switch {
	case l.in.err != nil:
		return 0, nil, l.in.err
	case err != nil || length > MaxMessage:
		return 0, nil, Malformed("a message is too long")
	}
	body = l.bodies.get(int(length))
	_, err = io.ReadFull(l.in, body)
	return kind, body, err
}

// Recycle takes back a body that Receive returned, and that nothing refers to any more. Any goroutine may call it.
func (l *Link) Recycle(body []byte) { l.bodies.put(body) }

// FrameSize is how many bytes of messages travel together. It is small on a slow link.
func (l *Link) FrameSize() int { return l.out.frameSize }

// Bytes returns how many have been sent and received so far, as they were on the channels.
func (l *Link) Bytes() (sent, received int64) {
	return l.in.counts.sent.Load(), l.in.counts.received.Load()
}

// Silence is how long no byte has arrived.
func (l *Link) Silence() time.Duration {
	return time.Since(l.in.opened) - time.Duration(l.in.lastAfter.Load())
}

// RoundTrip is how long the first frame took to arrive, or 0 if none has.
func (l *Link) RoundTrip() time.Duration { return time.Duration(l.in.firstAfter.Load()) }

// Finish sends all that is queued, and closes the sending side of each channel.
func (l *Link) Finish() { l.out.finish() }

// Close drops what is queued, closes the sending sides, and ends every wait.
func (l *Link) Close() { l.cancel() }
