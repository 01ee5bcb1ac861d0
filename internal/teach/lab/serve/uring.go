package serve

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
)

// ringServer is completion: one call hands over all the sends and collects
// all that has been accepted and received. Accept and receive are multishot,
// asked for once and answered many times. Sockets live in the ring's table of
// fixed files, and never get a descriptor.
type ringServer struct {
	base
	ring    *ring.Ring
	buffers *ring.BufferRing
	conns   map[int]*ringConn // by slot
	pushed  int               // sends since the last wait
	paused  bool              // out of slots, so not accepting
}

type ringConn struct {
	conversation
	slot  int
	relay relay

	// The kernel may read sending at any time until it has answered, so new
	// answers go to out, and the collector is told to leave sending alone.
	sending  []byte
	pinner   runtime.Pinner
	unsent   int
	zeroCopy bool

	receiving, cancelling, inSend bool // requests in the kernel
	shut, ended, broken           bool // we are done; the client is; the socket is
}

// A request's user data is what it is, and for which slot.
const (
	stopping = iota
	accepting
	receiving
	sending
	splicing
	closing
	unheeded
)

// maxBacklog is how much may wait for a slow client before it is no longer read from.
const maxBacklog = 256 << 10

func (s *ringServer) loop() error {
	s.accept()
	for busy := false; ; {
		if err := s.wait(busy); err != nil {
			return err
		}
		busy = false
		for cqe, ok := s.ring.Pop(); ok; cqe, ok = s.ring.Pop() {
			busy = true
			switch c := s.conns[int(cqe.UserData>>8)]; cqe.UserData & 0xff {
			case stopping:
				return nil
			case accepting:
				s.accepted(cqe)
			case receiving:
				s.received(c, cqe)
			case sending:
				s.sent(c, cqe)
			case splicing:
				s.spliced(c, cqe)
			case closing:
				if s.paused {
					s.accept()
				}
			}
		}
	}
}

// wait is the server's only system call. Under load it asks for a batch, which
// epoll cannot: it would wake for the first event. The price is that with many
// connections open, a request may wait up to batchWait for company.
func (s *ringServer) wait(busy bool) error {
	const batchWait, largestBatch = 250 * time.Microsecond, 64
	sends := s.pushed // which complete at once, and are no reason to wake
	if s.pushed = 0; !busy {
		return s.ring.Submit(1)
	}
	return s.ring.SubmitWithin(sends+1+min(len(s.conns)/16, largestBatch), batchWait)
}

func userData(what, slot int) uint64 { return uint64(slot<<8 | what) }

func (s *ringServer) push(sqe ring.SQE, what, slot int) {
	if sqe.UserData = userData(what, slot); s.ring.Full() {
		_ = s.ring.Submit(0) // if this fails, so does the loop's
	}
	s.ring.Push(sqe)
}

func (s *ringServer) accept() {
	s.paused = false
	s.push(ring.SQE{Op: ring.OpAccept, FD: int32(s.listener), Mode: ring.ModeAcceptMultishot, Slot: ring.SlotAny}, accepting, 0)
}

func (s *ringServer) accepted(cqe ring.CQE) {
	if cqe.Result >= 0 {
		c := &ringConn{slot: int(cqe.Result)}
		s.conns[c.slot] = c
		s.counts.Connections.Add(1)
		s.advance(c)
	}
	// Any multishot request may end, and must then be made again.
	if s.paused = cqe.Result == -int32(unix.ENFILE) && len(s.conns) > 0; !cqe.More() && !s.paused {
		s.accept()
	}
}

func (s *ringServer) received(c *ringConn, cqe ring.CQE) {
	s.buffers.Use(cqe, func(data []byte) { s.hear(&c.conversation, data) })
	if c.receiving = cqe.More(); !c.receiving {
		c.cancelling = false
	}
	switch errno := unix.Errno(-cqe.Result); {
	case cqe.Result == 0:
		c.ended = true
	case cqe.Result < 0 && errno != unix.ENOBUFS && errno != unix.ECANCELED:
		c.broken = true
	}
	s.advance(c)
}

func (s *ringServer) sent(c *ringConn, cqe ring.CQE) {
	switch {
	case cqe.IsNotice():
	case cqe.Result >= 0:
		c.unsent -= int(cqe.Result)
	case cqe.Result == -int32(unix.ENOMEM) && c.zeroCopy: // its pages count as locked memory
		s.ZeroCopy = false
		s.counts.ZeroCopyRefused.Store(true)
	default:
		c.broken = true
	}
	if c.inSend = cqe.More(); !c.inSend { // a zero-copy send keeps its buffer until the notice
		c.pinner.Unpin()
	}
	s.advance(c)
}

// advance makes whatever requests the connection now needs.
func (s *ringServer) advance(c *ringConn) {
	socket := ring.SQE{FD: int32(c.slot), Flags: ring.FixedFile}
	if !c.inSend && c.unsent == 0 {
		c.sending, c.out, c.unsent = c.out, c.sending[:0], len(c.out)
	}
	switch {
	case c.inSend || c.broken:
	case c.fileDue > 0:
		s.splice(c)
	case c.unsent > 0:
		s.send(c)
	case c.over && !c.shut: // closing on unread data would reset the connection, and lose the answer
		c.shut, c.inSend, socket.Op, socket.Len = true, true, ring.OpShutdown, unix.SHUT_WR
		s.push(socket, sending, c.slot)
	}

	switch wanted := !c.ended && !c.broken && len(c.out) < maxBacklog; {
	case wanted && !c.receiving:
		c.receiving = true
		s.push(ring.SQE{Op: ring.OpRecv, FD: socket.FD, Flags: ring.FixedFile | ring.BufferSelect, Mode: ring.ModeRecvMultishot}, receiving, c.slot)
	case !wanted && c.receiving && !c.cancelling:
		c.cancelling = true
		s.push(ring.SQE{Op: ring.OpCancel, Addr: userData(receiving, c.slot)}, unheeded, c.slot)
	case (c.ended || c.broken) && !c.receiving && !c.inSend: // closing would not stop a request
		c.relay.close(s.counts)
		delete(s.conns, c.slot)
		s.counts.Connections.Add(-1)
		s.push(ring.SQE{Op: ring.OpClose, Slot: uint32(c.slot) + 1}, closing, c.slot)
	}
}

func (s *ringServer) send(c *ringConn) {
	rest := c.sending[len(c.sending)-c.unsent:]
	c.inSend, c.zeroCopy = true, s.ZeroCopy
	s.pushed++
	c.pinner.Pin(&rest[0])
	sqe := ring.Transfer(ring.OpSend, c.slot, rest, 0, 0)
	if sqe.Flags, sqe.OpFlags = ring.FixedFile, unix.MSG_NOSIGNAL; s.ZeroCopy {
		sqe.Op = ring.OpSendZC
	}
	s.push(sqe, sending, c.slot)
}
