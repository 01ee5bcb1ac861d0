package serve

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// epollProxy passes each piece on by a read and a write. It changes what epoll
// watches only when a socket is full or has ended.
type epollProxy struct {
	epollServer
	ends map[int]*epollEnd
	room int
}

// epollEnd is one of a client's two sockets.
type epollEnd struct {
	fd       int
	peer     *epollEnd
	unsent   []byte // from the peer, which is not read from until this has gone
	ended    bool   // nothing more will come from it
	waitsFor uint32 // 0 while epoll does not know it
}

func proxyEpoll(b base) (err error) {
	p := &epollProxy{epollServer: epollServer{base: b, buf: make([]byte, pieceSize)}, ends: map[int]*epollEnd{}, room: proxyRoom()}
	if p.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	defer fsx.Close(p.poller)
	defer func() {
		for _, e := range p.ends {
			p.drop(e)
		}
	}()
	err = errors.Join(unix.SetNonblock(p.listener, true),
		p.watch(unix.EPOLL_CTL_ADD, p.listener, unix.EPOLLIN), p.watch(unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN))
	if err != nil {
		return err
	}
	p.ready()

	events := make([]unix.EpollEvent, 1024)
	for {
		p.counts.Syscalls.Add(1)
		n, err := unix.EpollWait(p.poller, events, -1)
		if err != nil && err != unix.EINTR {
			return os.NewSyscallError("epoll_wait", err)
		}
		for _, event := range events[:max(n, 0)] {
			switch fd := int(event.Fd); fd {
			case p.stop:
				return nil
			case p.listener:
				p.join()
			default: // an earlier event may have dropped it, together with its peer
				if e := p.ends[fd]; e != nil && !p.pass(e, event.Events) {
					p.drop(e)
				}
			}
		}
	}
}

func (p *epollProxy) join() {
	p.counts.Syscalls.Add(1)
	fd, _, err := unix.Accept4(p.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
	if err != nil {
		return
	}
	serverFD, ok := p.admit(fd, p.room)
	if !ok {
		return
	}
	client, server := &epollEnd{fd: fd}, &epollEnd{fd: serverFD}
	client.peer, server.peer = server, client
	p.ends[fd], p.ends[serverFD] = client, server
	p.counts.Syscalls.Add(1)
	if _, err := unix.FcntlInt(uintptr(serverFD), unix.F_SETFL, unix.O_NONBLOCK); err != nil || !p.rewatch(client) || !p.rewatch(server) {
		p.drop(client)
	}
}

// pass does what a ready socket allows, and reports whether the pair stays open.
func (p *epollProxy) pass(e *epollEnd, ready uint32) bool {
	if e.waitsFor&unix.EPOLLOUT != 0 && ready != unix.EPOLLIN && !p.write(e, e.unsent) {
		return false
	}
	if e.waitsFor&unix.EPOLLIN != 0 && ready != unix.EPOLLOUT && !p.read(e) {
		return false
	}
	return (!e.ended || !e.peer.ended) && p.rewatch(e) && p.rewatch(e.peer)
}

func (p *epollProxy) read(e *epollEnd) bool {
	p.counts.Syscalls.Add(1)
	n, err := unix.Read(e.fd, p.buf)
	switch {
	case err != nil:
		return err == unix.EAGAIN
	case n == 0: // the other direction goes on
		e.ended = true
		p.shutDown(e.peer.fd, unix.SHUT_WR)
		return true
	}
	p.counts.Requests.Add(1)
	return p.write(e.peer, p.buf[:n])
}

// write copies only what the socket does not take.
func (p *epollProxy) write(e *epollEnd, data []byte) bool {
	p.counts.Syscalls.Add(1)
	n, err := unix.Write(e.fd, data)
	e.unsent = append(e.unsent[:0], data[max(n, 0):]...)
	return err == nil || err == unix.EAGAIN
}

func (p *epollProxy) rewatch(e *epollEnd) bool {
	var wanted uint32
	if !e.ended && len(e.peer.unsent) == 0 {
		wanted |= unix.EPOLLIN
	}
	if len(e.unsent) > 0 {
		wanted |= unix.EPOLLOUT
	}
	op := unix.EPOLL_CTL_MOD
	switch {
	case wanted == e.waitsFor:
		return true
	case e.waitsFor == 0:
		op = unix.EPOLL_CTL_ADD
	case wanted == 0: // epoll reports a hang-up even unasked, and would wake us without end
		op = unix.EPOLL_CTL_DEL
	}
	e.waitsFor = wanted
	return p.watch(op, e.fd, wanted) == nil
}

func (p *epollProxy) drop(e *epollEnd) {
	delete(p.ends, e.fd)
	delete(p.ends, e.peer.fd)
	p.dismiss(e.fd, e.peer.fd)
}
