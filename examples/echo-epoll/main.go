// Echo-epoll sends back whatever a client sends. It waits for readiness.
// Read it beside echo-ring.
package main

import (
	"fmt"
	"log"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/examples/loopback"
)

const (
	maxFD      = 256 // a client that gets a higher descriptor is turned away
	bufferSize = 4096
)

type server struct {
	epoll    int
	listener int
	buffers  []byte
	unsent   [maxFD][]byte // what each client has yet to get back
}

func (s *server) buffer(fd int) []byte { return s.buffers[fd*bufferSize:][:bufferSize] }

// watch says which kind of readiness to report for fd.
func (s *server) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(s.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// accept is called when a client is probably waiting.
func (s *server) accept() error {
	fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK)
	switch {
	case err == unix.EAGAIN || err == unix.EINTR || err == unix.ECONNABORTED:
		return nil
	case err != nil:
		return fmt.Errorf("accept: %w", err)
	case fd >= maxFD:
		return unix.Close(fd)
	}
	return s.watch(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN)
}

// ready is called when fd can probably be read or written. The work is still to do.
func (s *server) ready(fd int) error {
	wasSending := len(s.unsent[fd]) > 0
	if !wasSending {
		n, err := unix.Read(fd, s.buffer(fd))
		switch {
		case err == unix.EAGAIN || err == unix.EINTR:
			return nil
		case n <= 0:
			return s.hangUp(fd)
		}
		s.unsent[fd] = s.buffer(fd)[:n]
	}
	n, err := unix.SendmsgN(fd, s.unsent[fd], nil, nil, unix.MSG_NOSIGNAL)
	switch {
	case err == nil:
		s.unsent[fd] = s.unsent[fd][n:]
	case err != unix.EAGAIN && err != unix.EINTR:
		return s.hangUp(fd)
	}
	switch sending := len(s.unsent[fd]) > 0; {
	case sending && !wasSending: // read no more until the client has caught up
		return s.watch(unix.EPOLL_CTL_MOD, fd, unix.EPOLLOUT)
	case wasSending && !sending:
		return s.watch(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN)
	}
	return nil
}

// hangUp also ends the watch, because epoll forgets a closed socket.
func (s *server) hangUp(fd int) error {
	s.unsent[fd] = nil
	return unix.Close(fd)
}

func serve(port string) (err error) {
	s := &server{buffers: make([]byte, maxFD*bufferSize)}
	if s.epoll, err = unix.EpollCreate1(0); err != nil {
		return err
	}
	if s.listener, err = loopback.Listen(port); err != nil {
		return err
	}
	if err := unix.SetNonblock(s.listener, true); err != nil {
		return err
	}
	if err := s.watch(unix.EPOLL_CTL_ADD, s.listener, unix.EPOLLIN); err != nil {
		return err
	}

	events := make([]unix.EpollEvent, maxFD)
	for {
		n, err := unix.EpollWait(s.epoll, events, -1)
		if err != nil && err != unix.EINTR {
			return fmt.Errorf("epoll_wait: %w", err)
		}
		for _, event := range events[:max(n, 0)] {
			if fd := int(event.Fd); fd == s.listener {
				err = s.accept()
			} else {
				err = s.ready(fd)
			}
			if err != nil {
				return err
			}
		}
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: echo-epoll PORT")
	}
	log.Fatal(serve(os.Args[1]))
}
