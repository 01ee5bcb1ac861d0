package serve

import "golang.org/x/sys/unix"

// sendFile sends until nothing is due or the socket is full, and reports whether the connection stays open.
func (s *epollServer) sendFile(fd int, c *epollConn) bool {
	for c.fileDue > 0 {
		n, err := s.sendPiece(fd, c)
		if n <= 0 {
			return err == unix.EAGAIN
		}
		c.fileDue -= n
	}
	return true
}

func (s *epollServer) sendPiece(fd int, c *epollConn) (int, error) {
	offset, length := s.file.next(c.fileDue)
	if s.Via != "splice" {
		s.counts.Syscalls.Add(1)
		return unix.Sendfile(fd, s.file.fd, &offset, length)
	}

	if err := c.relay.open(s.counts); err != nil {
		return 0, err
	}
	if c.relay.held == 0 { // an empty pipe has room, so this cannot wait for the client
		s.counts.Syscalls.Add(1)
		n, err := unix.Splice(s.file.fd, &offset, c.relay.ends[1], nil, length, 0)
		if n <= 0 {
			return 0, err
		}
		c.relay.held = int(n)
	}
	s.counts.Syscalls.Add(1)
	n, err := unix.Splice(c.relay.ends[0], nil, fd, nil, c.relay.held, unix.SPLICE_F_NONBLOCK)
	c.relay.held -= max(int(n), 0)
	return int(n), err
}
