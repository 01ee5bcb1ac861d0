package serve

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// epollServer is readiness: one call says which sockets are ready, and then
// each takes a call to read and another to write.
type epollServer struct {
	base
	poller int
	conns  map[int]*epollConn
	buf    []byte // one serves all, because a read is over when it returns
	paused bool   // out of descriptors, so not accepting
}

type epollConn struct {
	conversation
	waitsFor uint32
	relay    relay
	shut     bool
}

func serveEpoll(b base) (err error) {
	s := &epollServer{base: b, conns: map[int]*epollConn{}, buf: make([]byte, 4096)}
	if s.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	defer s.closeAll()
	err = errors.Join(unix.SetNonblock(s.listener, true),
		s.watch(unix.EPOLL_CTL_ADD, s.listener, unix.EPOLLIN), s.watch(unix.EPOLL_CTL_ADD, s.stop, unix.EPOLLIN))
	if err != nil {
		return err
	}
	s.ready()

	events := make([]unix.EpollEvent, 1024)
	for {
		s.counts.Syscalls.Add(1)
		n, err := unix.EpollWait(s.poller, events, -1)
		if err != nil && err != unix.EINTR {
			return os.NewSyscallError("epoll_wait", err)
		}
		for _, event := range events[:max(n, 0)] {
			switch fd := int(event.Fd); fd {
			case s.stop:
				return nil
			case s.listener:
				s.accept()
			default:
				if !s.advance(fd, s.conns[fd]) {
					s.close(fd)
				}
			}
		}
	}
}

func (s *epollServer) watch(op, fd int, events uint32) error {
	s.counts.Syscalls.Add(1)
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(s.poller, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}))
}

func (s *epollServer) accept() {
	for {
		s.counts.Syscalls.Add(1)
		fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if (err == unix.EMFILE || err == unix.ENFILE) && len(s.conns) > 0 {
			// The listener stays ready, and would wake us without end.
			s.paused = s.watch(unix.EPOLL_CTL_MOD, s.listener, 0) == nil
		}
		if err != nil {
			return
		}
		s.conns[fd] = &epollConn{waitsFor: unix.EPOLLIN}
		s.counts.Connections.Add(1)
		if s.watch(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN) != nil {
			s.close(fd)
		}
	}
}

// advance does what a ready socket allows, and reports whether it stays open.
// A client that does not read its answers is not read from.
func (s *epollServer) advance(fd int, c *epollConn) bool {
	if c.waitsFor == unix.EPOLLIN {
		s.counts.Syscalls.Add(1)
		n, err := unix.Read(fd, s.buf)
		if n <= 0 {
			return err == unix.EAGAIN // readiness is a hint, not a promise
		}
		s.hear(&c.conversation, s.buf[:n])
	}
	if !s.sendFile(fd, c) {
		return false
	}
	if c.fileDue == 0 && len(c.out) > 0 {
		s.counts.Syscalls.Add(1)
		n, err := unix.Write(fd, c.out)
		if err != nil && err != unix.EAGAIN {
			return false
		}
		c.out = c.out[:copy(c.out, c.out[max(n, 0):])]
	}

	waitsFor := uint32(unix.EPOLLIN)
	if c.fileDue > 0 || len(c.out) > 0 {
		waitsFor = unix.EPOLLOUT
	} else if c.over && !c.shut { // closing on unread data would reset the connection, and lose the answer
		c.shut = true
		s.counts.Syscalls.Add(1)
		_ = unix.Shutdown(fd, unix.SHUT_WR)
	}
	if waitsFor == c.waitsFor {
		return true
	}
	c.waitsFor = waitsFor
	return s.watch(unix.EPOLL_CTL_MOD, fd, waitsFor) == nil
}

func (s *epollServer) close(fd int) {
	s.counts.Syscalls.Add(1)
	fsx.Close(fd)
	s.conns[fd].relay.close(s.counts)
	delete(s.conns, fd)
	s.counts.Connections.Add(-1)
	if s.paused {
		s.paused = s.watch(unix.EPOLL_CTL_MOD, s.listener, unix.EPOLLIN) != nil
	}
}

func (s *epollServer) closeAll() {
	for fd := range s.conns {
		s.close(fd)
	}
	fsx.Close(s.poller)
}
