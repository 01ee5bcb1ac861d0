package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
)

// inbox is the receiving half of a link: the frames of all channels as one stream.
//
// A channel reads no further until its frame has had its turn. So each holds one
// frame at most, and the next in order is always at the front of some channel.
type inbox struct {
	ctx                   context.Context
	timeout               time.Duration
	counts                *traffic
	spare                 spareFrames
	channels              atomic.Int32 // that have not ended
	arrivals              chan arrival
	opened                time.Time
	firstAfter, lastAfter atomic.Int64 // how long after that the first frame came, and the last byte

	// The rest belongs to the goroutine that receives.
	early    map[uint32]arrival
	expected uint32
	current  *frame
	unread   []byte
	err      error

	decoder    *zstd.Decoder
	compressed bytes.Reader // the decoder's input
}

// arrival is a frame, or the end of a channel.
type arrival struct {
	frame *frame
	taken chan<- struct{}
	err   error
}

func newInbox(ctx context.Context, timeout time.Duration, counts *traffic) *inbox {
	return &inbox{ctx: ctx, timeout: timeout, counts: counts, arrivals: make(chan arrival), opened: time.Now(), early: map[uint32]arrival{}}
}

func (in *inbox) readFrom(channel io.Reader) {
	taken, counted := make(chan struct{}, 1), countingReader{channel, in}
	for {
		f := in.spare.get()
		err := readFrame(counted, f)
		in.firstAfter.CompareAndSwap(0, int64(time.Since(in.opened)))
		in.counts.frameEnded()
		in.deliver(arrival{f, taken, err})
		if err != nil {
			return
		}
		select {
		case <-taken:
		case <-in.ctx.Done():
			return
		}
	}
}

func (in *inbox) deliver(a arrival) {
	select {
	case in.arrivals <- a:
	case <-in.ctx.Done():
	}
}

// readFrame returns io.EOF if the channel ends, even inside a frame: those before it still count.
func readFrame(r io.Reader, f *frame) error {
	if _, err := io.ReadFull(r, f.bytes); err != nil {
		return io.EOF
	}
	if f.field(storedAt) > maxStored || f.field(expandedAt) > maxFrame {
		return Malformed("a frame is too long")
	}
	f.bytes = f.bytes[:headerSize+f.field(storedAt)]
	if _, err := io.ReadFull(r, f.stored()); err != nil {
		return io.EOF
	}
	if f.checksum() != f.field(checksumAt) {
		return Malformed("a frame was damaged on the way")
	}
	return nil
}

type countingReader struct {
	from io.Reader
	in   *inbox
}

func (r countingReader) Read(buf []byte) (int, error) {
	n, err := r.from.Read(buf)
	r.in.counts.received.Add(int64(n))
	r.in.lastAfter.Store(int64(time.Since(r.in.opened)))
	return n, err
}

// nextFrame waits for the frame whose turn it is.
func (in *inbox) nextFrame() (*frame, error) {
	// Silence is counted in looks, not by the clock, which runs on while the process is stopped.
	const looksBeforeStall = 8
	var looks <-chan time.Time
	if in.timeout > 0 {
		ticker := time.NewTicker(in.timeout / looksBeforeStall)
		defer ticker.Stop()
		looks = ticker.C
	}
	for silent, received := 0, in.counts.received.Load(); silent < looksBeforeStall; {
		if a, ok := in.early[in.expected]; ok {
			delete(in.early, in.expected)
			in.expected++
			a.taken <- struct{}{}
			return a.frame, nil
		}
		if len(in.early) >= int(in.channels.Load()) { // no channel is left that could bring it
			return nil, ErrClosed
		}
		select {
		case a := <-in.arrivals:
			if err := in.note(a); err != nil {
				return nil, err
			}
		case <-looks:
			silent++
			if received != in.counts.received.Load() {
				silent, received = 0, in.counts.received.Load()
			}
		case <-in.ctx.Done():
			return nil, ErrClosed
		}
	}
	return nil, fmt.Errorf("%w for %v", ErrStalled, in.timeout)
}

func (in *inbox) note(a arrival) error {
	switch {
	case a.err == io.EOF:
		in.channels.Add(-1)
	case a.err != nil:
		return a.err
	case in.early[a.frame.field(numberAt)].frame != nil:
		return Malformed("two frames have one number")
	default:
		in.early[a.frame.field(numberAt)] = a
	}
	return nil
}

// expand returns a frame that holds what f does, decompressed.
func (in *inbox) expand(f *frame) (*frame, error) {
	defer in.spare.put(f)
	in.compressed.Reset(f.stored())
	if in.decoder == nil { // the options are constant, and nothing is read yet
		in.decoder, _ = zstd.NewReader(&in.compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false))
	}
	expanded := in.spare.get()
	expanded.bytes = expanded.bytes[:headerSize+f.field(expandedAt)]
	if _, err := io.ReadFull(in.decoder, expanded.stored()); err != nil || in.compressed.Len() > 0 {
		return nil, Malformed("a frame cannot be decompressed")
	}
	return expanded, nil
}

// fill leaves something unread, or an error.
func (in *inbox) fill() {
	for len(in.unread) == 0 && in.err == nil {
		if in.current != nil {
			in.spare.put(in.current)
		}
		if in.current, in.err = in.nextFrame(); in.err == nil && in.current.field(expandedAt) > 0 {
			in.current, in.err = in.expand(in.current)
		}
		if in.err == nil {
			in.unread = in.current.stored()
		}
	}
}

func (in *inbox) Read(buf []byte) (int, error) {
	in.fill()
	n := copy(buf, in.unread)
	in.unread = in.unread[n:]
	return n, in.err
}

func (in *inbox) ReadByte() (byte, error) {
	var one [1]byte
	_, err := in.Read(one[:])
	return one[0], err
}
