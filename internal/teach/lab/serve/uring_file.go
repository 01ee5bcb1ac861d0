package serve

import "ringsync/internal/sys/ring"

// splice asks for the next of a file's two steps: into the pipe, or out of it.
// A ring has no sendfile, and it hands every splice to a kernel thread.
func (s *ringServer) splice(c *ringConn) {
	if c.relay.open(s.counts) != nil {
		c.broken = true
		return
	}
	c.inSend = true
	if c.relay.held == 0 {
		offset, length := s.file.next(c.fileDue)
		s.push(ring.Splice(s.file.fd, offset, c.relay.ends[1], length), splicing, c.slot)
		return
	}
	sqe := ring.Splice(c.relay.ends[0], ring.NoOffset, c.slot, c.relay.held)
	sqe.Flags = ring.FixedFile
	s.push(sqe, splicing, c.slot)
}

func (s *ringServer) spliced(c *ringConn, cqe ring.CQE) {
	switch moved := int(cqe.Result); {
	case moved <= 0:
		c.broken = true
	case c.relay.held == 0:
		c.relay.held = moved
	default:
		c.relay.held -= moved
		c.fileDue -= moved
	}
	c.inSend = false
	s.advance(c)
}
