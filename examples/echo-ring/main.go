// Echo-ring sends back whatever a client sends. It waits for completions.
// Read it beside echo-epoll.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/examples/loopback"
	"ringsync/examples/ring"
)

const (
	maxFD      = 256 // a client that gets a higher descriptor is turned away
	bufferSize = 4096
)

// Each socket has exactly one request under way. So its descriptor can serve
// as the user data, and a ring of maxFD entries is never full.
type server struct {
	ring     *ring.Ring
	listener int
	buffers  []byte
	unsent   [maxFD][]byte // what each client has yet to get back
}

func (s *server) buffer(fd int) []byte { return s.buffers[fd*bufferSize:][:bufferSize] }

// ask queues the next request for fd.
func (s *server) ask(fd int) {
	switch {
	case fd == s.listener:
		s.ring.Push(ring.SQE{Op: ring.OpAccept, FD: int32(fd), UserData: uint64(fd)})
	case len(s.unsent[fd]) > 0:
		send := ring.Transfer(ring.OpSend, fd, s.unsent[fd], 0, uint64(fd))
		send.OpFlags = unix.MSG_NOSIGNAL
		s.ring.Push(send)
	default:
		s.ring.Push(ring.Transfer(ring.OpRecv, fd, s.buffer(fd), 0, uint64(fd)))
	}
}

// accepted is called when the kernel has accepted a client.
func (s *server) accepted(answer ring.CQE) error {
	s.ask(s.listener)
	fd, err := int(answer.Result), answer.Err()
	switch {
	case err == unix.EINTR || err == unix.ECONNABORTED:
		return nil
	case err != nil:
		return fmt.Errorf("accept: %w", err)
	case fd >= maxFD:
		return unix.Close(fd)
	}
	s.ask(fd)
	return nil
}

// done is called when a receive or a send has ended. The work has been done.
func (s *server) done(fd int, answer ring.CQE) error {
	switch n := answer.Result; {
	case answer.Err() == unix.EINTR: // ask the same again
	case n <= 0:
		return s.hangUp(fd)
	case len(s.unsent[fd]) > 0: // a send, which may have been short
		s.unsent[fd] = s.unsent[fd][n:]
	default: // a receive
		s.unsent[fd] = s.buffer(fd)[:n]
	}
	s.ask(fd)
	return nil
}

// hangUp is safe only because fd has no request under way. Closing cancels nothing.
func (s *server) hangUp(fd int) error {
	s.unsent[fd] = nil
	return unix.Close(fd)
}

func serve(port string) (err error) {
	runtime.LockOSThread()
	s := &server{}
	if s.buffers, err = ring.Buffer(maxFD * bufferSize); err != nil {
		return err
	}
	if s.ring, err = ring.New(maxFD); err != nil {
		return err
	}
	if s.listener, err = loopback.Listen(port); err != nil {
		return err
	}
	s.ask(s.listener)

	for {
		if err := s.ring.Submit(1); err != nil {
			return err
		}
		for answer, ok := s.ring.Pop(); ok; answer, ok = s.ring.Pop() {
			if fd := int(answer.UserData); fd == s.listener {
				err = s.accepted(answer)
			} else {
				err = s.done(fd, answer)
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
		log.Fatal("usage: echo-ring PORT")
	}
	log.Fatal(serve(os.Args[1]))
}
