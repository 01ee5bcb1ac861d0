package serve

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/sys/ring"
)

// ringProxy passes each piece on by a send, with the next receive linked behind
// it. The link keeps the buffer from being filled before it has been sent, and
// so also holds a fast side back for a slow one.
type ringProxy struct {
	ringServer
	ends map[int]*ringEnd
	room int
}

// ringEnd is one of a client's two sockets. Until it has ended, it has one receive in the kernel.
type ringEnd struct {
	fd     int
	peer   *ringEnd
	buf    []byte
	pinner runtime.Pinner
	ended  bool
}

func proxyRing(b base) error {
	p := &ringProxy{ringServer: ringServer{base: b}, ends: map[int]*ringEnd{}, room: proxyRoom()}
	err := p.openRing()
	if err == nil {
		// Multishot accept cannot be probed for, but it came together with this.
		var known bool
		if known, err = p.ring.Supports(ring.OpSocket); err == nil && !known {
			err = errors.New("multishot accept needs Linux 5.19")
		}
	}
	if err != nil {
		p.close()
		return fmt.Errorf("the ring proxy is %w: %w", engine.ErrUnavailable, err)
	}
	defer p.dropAll()
	p.ring.OnEnter = func(int, int) { p.counts.Syscalls.Add(1) }
	p.push(ring.SQE{Op: ring.OpPoll, FD: int32(p.stop), OpFlags: unix.POLLIN}, stopping, 0)
	p.acceptDescriptors()
	p.ready()

	for {
		if err := p.waitForNews(); err != nil {
			return err
		}
		for cqe, ok := p.ring.Pop(); ok; cqe, ok = p.ring.Pop() {
			switch cqe.UserData & 0xff {
			case stopping:
				return nil
			case accepting:
				p.join(cqe)
			case receiving:
				p.pass(p.ends[int(cqe.UserData>>8)], int(cqe.Result))
			}
		}
	}
}

// waitForNews wakes for the first thing that is not a send, as epoll does.
// Sends complete at once unless a socket is full, and the timeout is for that.
func (p *ringProxy) waitForNews() error {
	sends := p.pushed
	if p.pushed = 0; sends == 0 {
		return p.ring.Submit(1)
	}
	return p.ring.SubmitWithin(sends+1, 250*time.Microsecond)
}

func (p *ringProxy) acceptDescriptors() {
	p.push(ring.SQE{Op: ring.OpAccept, FD: int32(p.listener), Mode: ring.ModeAcceptMultishot, OpFlags: unix.SOCK_CLOEXEC}, accepting, 0)
}

func (p *ringProxy) join(cqe ring.CQE) {
	if !cqe.More() {
		p.acceptDescriptors()
	}
	if cqe.Result < 0 {
		return
	}
	serverFD, ok := p.admit(int(cqe.Result), p.room)
	if !ok {
		return
	}
	client, server := &ringEnd{fd: int(cqe.Result)}, &ringEnd{fd: serverFD}
	client.peer, server.peer = server, client
	for _, e := range []*ringEnd{client, server} {
		p.ends[e.fd], e.buf = e, make([]byte, pieceSize)
		e.pinner.Pin(&e.buf[0])
		p.receive(e)
	}
}

func (p *ringProxy) receive(e *ringEnd) {
	p.push(ring.Transfer(ring.OpRecv, e.fd, e.buf, 0, 0), receiving, e.fd)
}

// pass acts on a receive's result. A send's needs no look: if it failed, the receive behind it was cancelled.
func (p *ringProxy) pass(e *ringEnd, received int) {
	if received > 0 {
		p.counts.Requests.Add(1)
		send := ring.Transfer(ring.OpSend, e.peer.fd, e.buf[:received], 0, 0)
		// Without MSG_WAITALL, a short send would count as a success.
		send.Flags, send.OpFlags = ring.IOLink, unix.MSG_WAITALL|unix.MSG_NOSIGNAL
		p.push(send, sending, e.fd)
		p.pushed++
		p.receive(e)
		return
	}
	e.ended = true
	switch {
	case e.peer.ended:
		p.drop(e)
	case received == 0: // the other direction goes on
		p.shutDown(e.peer.fd, unix.SHUT_WR)
	default: // this ends the other direction's requests, which closing would not
		p.shutDown(e.fd, unix.SHUT_RDWR)
		p.shutDown(e.peer.fd, unix.SHUT_RDWR)
	}
}

func (p *ringProxy) drop(e *ringEnd) {
	for _, e := range []*ringEnd{e, e.peer} {
		delete(p.ends, e.fd)
		e.pinner.Unpin()
	}
	p.dismiss(e.fd, e.peer.fd)
}

// dropAll ends every request and waits for it, before any buffer is freed.
func (p *ringProxy) dropAll() {
	for fd := range p.ends { // a cancel could miss a receive that still waits behind its send
		p.shutDown(fd, unix.SHUT_RDWR)
	}
	p.push(ring.SQE{Op: ring.OpCancel, OpFlags: ring.OpFlagsCancelAll}, unheeded, 0)
	_ = p.ring.Submit(0)
	_ = p.ring.Close()
	for _, e := range p.ends {
		p.drop(e)
	}
}
