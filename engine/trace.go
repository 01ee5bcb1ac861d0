package engine

import "ringsync/internal/ring"

// EventKind is one of the three things that happen in a ring.
type EventKind int

// The kinds of event.
const (
	Queued    EventKind = iota // an SQE was filled
	Entered                    // io_uring_enter returned
	Completed                  // a CQE was read
)

// An Event is one step in a ring, which strace cannot see into.
type Event struct {
	Kind EventKind
	// Ring is the ring's descriptor.
	Ring int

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
	Offset  int64
	Length  int
	Result  int // bytes, or minus an errno
}

func traceEnters(r *ring.Ring, trace func(Event)) {
	if trace != nil {
		r.OnEnter = func(submitted, waitedFor int) {
			trace(Event{Kind: Entered, Ring: r.FD(), Submitted: submitted, WaitedFor: waitedFor})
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
		Kind: kind, Ring: e.ring.FD(), Pair: p.index, Depth: len(e.pairs) - len(e.idle),
		Write: which == writing, Fixed: e.buffers.registered, Linked: which == reading && len(p.buf.bytes) == p.length,
		Resumed: done > 0, FD: fd, Offset: p.offset + int64(done), Length: len(p.buf.bytes) - done,
	}
	if kind == Completed {
		event.Result = int(p.results[which])
	}
	e.opts.Trace(event)
}
