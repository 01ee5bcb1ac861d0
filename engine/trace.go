package engine

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
)

// EventKind says what has happened.
type EventKind int

// The kinds of event.
const (
	Queued    EventKind = iota // an SQE was filled
	Entered                    // io_uring_enter returned
	Completed                  // a CQE was read
	Called                     // rw's pread or pwrite returned; only with Options.TraceRW
)

// An Event is one step in a ring, which strace cannot see into, or one call of rw.
type Event struct {
	Kind EventKind
	// Ring is the ring's descriptor, or -1 for Called.
	Ring int
	// Time is when it happened. A CQE holds no time, so Completed has the time at which it was read.
	Time time.Time
	// Began is when the system call was made, for Entered and Called.
	Began time.Time

	// Submitted and WaitedFor are the SQEs that an enter took, and the CQEs it asked for.
	Submitted, WaitedFor int

	// The rest describe a request, when it is queued and again when it completes.
	Pair    int // its slot
	Depth   int // the pairs in flight
	Write   bool
	Resumed bool // part of the chunk has moved already
	Fixed   bool // its buffer is registered
	Linked  bool // the next request waits for it
	FD      int
	Src     int // the job's source, for a write too
	Offset  int64
	Length  int
	Result  int // bytes, or minus an errno
}

// traceEnters comes before each use of the ring that may enter it, to note when the call begins.
func traceEnters(r *ring.Ring, trace func(Event)) {
	if trace != nil {
		began := time.Now()
		r.OnEnter = func(submitted, waitedFor int) {
			trace(Event{Kind: Entered, Ring: r.FD(), Time: time.Now(), Began: began, Submitted: submitted, WaitedFor: waitedFor})
			began = time.Now() // one Submit may enter again
		}
	}
}

func (e *uring) trace(kind EventKind, p *pair, which half) {
	if e.opts.Trace == nil {
		return
	}
	fd, done := p.transfer.Src, p.read
	if which == writing {
		fd, done = p.transfer.Dst, p.written
	}
	event := Event{
		Kind: kind, Ring: e.ring.FD(), Time: time.Now(), Pair: p.index, Depth: len(e.pairs) - len(e.idle),
		Write: which == writing, Fixed: e.buffers.registered, Linked: which == reading && len(p.buf.bytes) == p.length,
		Resumed: done > 0, FD: fd, Src: p.transfer.Src, Offset: p.offset + int64(done), Length: len(p.buf.bytes) - done,
	}
	if kind == Completed {
		event.Result = int(p.results[which])
	}
	e.opts.Trace(event)
}

// call is pread or pwrite.
type call func(fd int, buf []byte, offset int64) (int, error)

// traceCalls wraps rw's two calls, so that its loops need know nothing of tracing.
func (e *rw) traceCalls(trace func(Event)) {
	var src int // a write follows the read of its chunk
	traced := func(plain call, which half) call {
		return func(fd int, buf []byte, offset int64) (int, error) {
			if which == reading {
				src = fd
			}
			began := time.Now()
			n, err := plain(fd, buf, offset)
			event := Event{
				Kind: Called, Ring: -1, Time: time.Now(), Began: began,
				Write: which == writing, FD: fd, Src: src, Offset: offset, Length: len(buf), Result: n,
			}
			if errno, failed := errors.AsType[unix.Errno](err); failed {
				event.Result = -int(errno)
			}
			trace(event)
			return n, err
		}
	}
	e.pread, e.pwrite = traced(e.pread, reading), traced(e.pwrite, writing)
}
