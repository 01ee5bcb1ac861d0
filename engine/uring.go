package engine

import (
	"context"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

const uringName = "uring"

// uring is completion I/O. Each chunk becomes a pair of requests, a read
// linked to a write of the same buffer. Pairs of many files are queued without
// a system call, and the kernel is entered only when there is no room for more.
type uring struct {
	opts       Options
	ring       *ring.Ring
	thread     int         // the one that opened it
	buffers    *bufferPool // made for the first chunk: many runs copy nothing
	pairs      []pair      // a request's user data holds its pair's index
	idle       []*pair
	known      fsx.Kinds
	pollLimits map[uint64]int // by device
	files      *fileTable
	blocking   *rw   // for the sources that a ring cannot be trusted with
	broken     error // set if the ring itself has failed
}

// transfer is a job under way.
type transfer struct {
	Job
	ctx         context.Context
	result      Result
	first, last *pair // its pairs in flight, by offset
	slot        int   // of its fixed files, or noSlot
	allQueued   bool
}

func (t *transfer) fail(err error) {
	if t.result.Err == nil {
		t.result.Err = err
	}
}

func (e *uring) Copy(ctx context.Context, job Job) {
	source, chunk := filesystemOf(e.known, job.Src, &job.SrcDevice), e.opts.Chunk
	if e.opts.uses(IOPoll) {
		filesystemOf(e.known, job.Dst, &job.DstDevice)
		var err error
		if chunk, err = e.polledChunk(&job); err != nil {
			job.Done(Result{Engine: uringName, Err: err})
			return
		}
	}
	// The kernel finishes a short read by itself. On FUSE in direct_io mode it
	// has been seen to restart from the old offset and report success, with
	// the wrong bytes in the buffer. No flag prevents that, or reveals it.
	if source.IsFUSE() {
		e.blocking.Copy(ctx, job)
		return
	}
	t := &transfer{Job: job, ctx: ctx, result: Result{Engine: uringName}, slot: e.files.take(&job)}
	t.fail(t.begin(chunk))
	for offset, length := range job.chunks(chunk) {
		if t.fail(ctx.Err()); t.result.Err != nil {
			break
		}
		e.opts.Pace(length)
		p, err := e.reserve(job.padded(length))
		if err != nil {
			t.fail(err)
			break
		}
		p.begin(t, offset, length)
		e.queue(p)
	}
	t.allQueued = true
	e.retire(t)
}

func (e *uring) Drain() {
	for len(e.idle) < len(e.pairs) {
		e.reap(e.ring.Pending())
	}
}

// reserve returns an idle pair with a buffer, reaping until there is one.
func (e *uring) reserve(size int) (*pair, error) {
	if e.buffers == nil {
		var err error
		if e.buffers, err = newBufferPool(e.ring, e.opts); err != nil {
			return nil, err
		}
	}
	for e.broken == nil {
		if last := len(e.idle) - 1; last >= 0 {
			p := e.idle[last]
			if p.buf = e.buffers.take(size); p.buf.bytes != nil {
				e.idle = e.idle[:last]
				return p, nil
			}
		}
		// Waiting for one completion would cost a system call a pair, and
		// waiting for all would let the disk run dry.
		e.reap((e.ring.Pending()*3 + 3) / 4)
	}
	return nil, e.broken
}

// queue asks for whatever the pair still lacks. No system call is made.
func (e *uring) queue(p *pair) {
	readOp, writeOp := ring.OpReadFixed, ring.OpWriteFixed
	if !e.buffers.registered {
		readOp, writeOp = ring.OpRead, ring.OpWrite
	}
	t, buf := p.transfer, p.buf.bytes
	src, dst, flags := t.Src, t.Dst, ring.SQEFlags(0)
	if t.slot != noSlot {
		src, dst, flags = t.slot, t.slot+1, ring.FixedFile
	}
	p.asked = [2]bool{}

	if p.read < p.length {
		sqe := ring.Transfer(readOp, src, buf[p.read:], p.offset+int64(p.read), p.userData(reading))
		// The read of an O_DIRECT tail asks for more than the file holds. It
		// is bound to come short, so a write linked to it would never run.
		isTail := len(buf) > p.length
		if sqe.Flags = flags; !isTail {
			sqe.Flags |= ring.IOLink
		}
		e.push(p, reading, sqe)
		if isTail {
			return
		}
	}
	clear(buf[p.length:])
	sqe := ring.Transfer(writeOp, dst, buf[p.written:], p.offset+int64(p.written), p.userData(writing))
	sqe.Flags = flags
	e.push(p, writing, sqe)
}

func (e *uring) push(p *pair, which half, sqe ring.SQE) {
	e.ring.Push(sqe)
	p.expect(which)
	e.trace(Queued, p, which)
}

// reap makes the one system call: it submits all that is queued, waits for
// some completions, and acts on every one that has come.
func (e *uring) reap(wait int) {
	if err := e.enter(wait); err != nil {
		e.abandon(plainly(err))
		return
	}
	for cqe, ok := e.ring.Pop(); ok; cqe, ok = e.ring.Pop() {
		index, which := splitUserData(cqe.UserData)
		p := &e.pairs[index]
		p.results[which] = cqe.Result
		e.trace(Completed, p, which)
		if p.inKernel--; p.inKernel > 0 {
			continue // the buffer is the kernel's until both halves have answered
		}
		t := p.transfer
		t.fail(e.explainPolling(p.account()))
		if t.result.Err == nil && p.written < len(p.buf.bytes) {
			e.queue(p)
		} else {
			e.retire(t)
		}
	}
}

func (e *uring) enter(wait int) error {
	if e.opts.uses(IOPoll) {
		return e.poll()
	}
	traceEnters(e.ring, e.opts.Trace)
	return e.ring.Submit(wait)
}

// retire frees a transfer's finished pairs, and reports it after the last.
// Pairs finish in any order but leave by offset, which is what the sink needs.
func (e *uring) retire(t *transfer) {
	for t.first != nil && t.first.inKernel == 0 {
		p := t.first
		t.first = p.next
		if t.result.Err == nil {
			t.result.Bytes += int64(p.length)
			t.fail(t.observe(p.buf.bytes[:p.length]))
			t.fail(t.wrote(p.offset, p.length))
		}
		e.buffers.give(p.buf)
		p.transfer = nil
		e.idle = append(e.idle, p)
	}
	if t.first == nil && t.allQueued {
		if t.result.Err == nil {
			t.fail(t.trimPadding())
		}
		t.fail(plainly(e.files.give(t.slot)))
		t.Done(t.result)
	}
}

// abandon fails every job once the ring can no longer be waited for. Requests
// that the kernel has taken hold their files themselves, and Close leaves
// their buffers mapped, so they can harm nothing but the failed copies.
func (e *uring) abandon(err error) {
	e.broken = err
	for i := range e.pairs {
		e.pairs[i].inKernel = 0
	}
	for i := range e.pairs {
		if t := e.pairs[i].transfer; t != nil {
			t.fail(err)
			e.retire(t)
		}
	}
}
