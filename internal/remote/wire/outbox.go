package wire

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// linger is how long a frame that is not full waits for more messages.
const linger = 2 * time.Millisecond

// outbox is the sending half of a link. Senders fill a frame, pack compresses
// and numbers it, and the first channel that is free writes it.
type outbox struct {
	ctx       context.Context // ends when nothing more can be sent
	cancel    context.CancelFunc
	counts    *traffic
	limit     *Limit
	frameSize int
	spare     spareFrames

	mu       sync.Mutex // keeps each message in one piece
	filling  *frame
	lingered *time.Timer
	finished bool
	writers  sync.WaitGroup

	filled, packed chan *frame
}

func newOutbox(ctx context.Context, opts Options, counts *traffic) *outbox {
	o := &outbox{counts: counts, limit: NewLimit(opts.BytesPerSecond), frameSize: maxFrame}
	o.ctx, o.cancel = context.WithCancel(ctx)
	o.filled, o.packed = make(chan *frame, 1), make(chan *frame, 1)
	if opts.BytesPerSecond > 0 { // or every other message would wait seconds behind content
		const smallest, framesPerSecond = 4 << 10, 16
		o.frameSize = int(min(max(opts.BytesPerSecond/framesPerSecond, smallest), maxFrame))
	}
	o.filling = o.spare.get()
	o.lingered = time.AfterFunc(time.Hour, o.flush)
	o.filled <- o.spare.get() // an empty one at once, by which the far end measures the round trip
	go o.pack(opts.Heartbeat)
	return o
}

func (o *outbox) write(head []byte, parts [][]byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.add(head)
	for _, part := range parts {
		o.add(part)
	}
	if o.ctx.Err() != nil || o.finished {
		return ErrClosed
	}
	return nil
}

// add needs o.mu, as does handOn.
func (o *outbox) add(data []byte) {
	for len(data) > 0 && !o.finished {
		held := len(o.filling.stored())
		if held == 0 {
			o.lingered.Reset(linger)
		}
		n, _ := o.filling.Write(data[:min(len(data), o.frameSize-held)])
		data = data[n:]
		if held+n == o.frameSize {
			o.handOn()
		}
	}
}

func (o *outbox) handOn() {
	if len(o.filling.stored()) == 0 {
		return
	}
	select {
	case o.filled <- o.filling:
	case <-o.ctx.Done():
	}
	o.filling = o.spare.get()
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handOn()
}

func (o *outbox) finish() {
	o.mu.Lock()
	if !o.finished {
		o.handOn()
		o.finished = true
		close(o.filled)
	}
	o.mu.Unlock()

	written := make(chan struct{})
	go func() { o.writers.Wait(); close(written) }()
	select {
	case <-written:
	case <-o.ctx.Done(): // a write to a blocking descriptor may never return
	}
}

func (o *outbox) pack(heartbeat time.Duration) {
	defer close(o.packed)
	var beats <-chan time.Time
	if heartbeat > 0 {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		beats = ticker.C
	}
	packer := packer{spare: &o.spare, last: time.Now()}
	for {
		var f *frame
		select {
		case f = <-o.filled:
		case <-beats:
			f = o.spare.get()
		case <-o.ctx.Done():
		}
		if f == nil {
			return
		}
		select {
		case o.packed <- packer.pack(f):
		case <-o.ctx.Done():
		}
	}
}

// packer makes frames ready for a channel. Those that it compresses are one zstd stream.
type packer struct {
	spare    *spareFrames
	number   uint32
	choice   choice
	last     time.Time
	encoder  *zstd.Encoder
	output   frame // of the encoder
	thorough bool  // likewise
}

func (p *packer) pack(f *frame) *frame {
	start, expanded := time.Now(), 0
	seen := sample{raw: len(f.stored())}
	if p.choice.compresses(seen.raw) {
		p.compress(f)
		expanded, seen.compressed = seen.raw, len(f.stored())
	}
	f.seal(p.number, expanded)
	p.number++
	now := time.Now()
	seen.working, seen.elapsed, p.last = now.Sub(start), now.Sub(p.last), now
	p.choice = p.choice.after(seen)
	return f
}

// compress cannot fail: the options are constant, and the output is memory.
func (p *packer) compress(f *frame) {
	if p.encoder == nil {
		p.output = *p.spare.get()
	} else if p.thorough != p.choice.thorough {
		_ = p.encoder.Close() // the decoder reads on into the next one's output
		p.encoder = nil
	}
	if p.encoder == nil {
		level := zstd.SpeedFastest
		if p.thorough = p.choice.thorough; p.thorough {
			level = zstd.SpeedDefault
		}
		p.encoder, _ = zstd.NewWriter(&p.output, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithEncoderCRC(false))
	}
	_, _ = p.encoder.Write(f.stored())
	_ = p.encoder.Flush()
	f.bytes, p.output.bytes = p.output.bytes, f.bytes[:headerSize]
}

// writeTo starts a channel's writer. If one fails, its frame is lost, and so are all after it.
func (o *outbox) writeTo(w io.WriteCloser) {
	closeOnce := sync.OnceFunc(func() { _ = w.Close() })
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.finished {
		closeOnce()
		return
	}
	context.AfterFunc(o.ctx, closeOnce)
	o.writers.Go(func() {
		defer closeOnce()
		for f := range o.packed {
			n, err := o.limit.Write(o.ctx, w, f.bytes)
			o.counts.sent.Add(int64(n))
			if err != nil {
				o.cancel()
				return
			}
			o.spare.put(f)
			o.counts.frameEnded()
		}
	})
}
