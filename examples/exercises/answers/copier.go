package answers

import (
	"cmp"
	"io"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

// slot is a buffer, and the piece of the file that is passing through it.
type slot struct {
	buf         []byte
	offset, end int64  // the part of the piece that is not in dst yet
	unwritten   []byte // read from offset on; if empty, the slot is reading
}

// done moves the slot on by what its request achieved.
func (s *slot) done(answer ring.CQE) error {
	switch n, writing := answer.Result, len(s.unwritten) > 0; {
	case answer.Err() == unix.EINTR: // ask the same again
	case n < 0:
		return answer.Err()
	case n == 0 && writing:
		return io.ErrShortWrite
	case n == 0:
		return io.ErrUnexpectedEOF
	case writing:
		s.offset, s.unwritten = s.offset+int64(n), s.unwritten[n:]
	default:
		s.unwritten = s.buf[:n]
	}
	return nil
}

// CopyAll solves exercise 5. A slot has at most one request under way, so its
// index serves as the user data, and neither queue can be full.
func CopyAll(r ring.Queue, src, dst int, size int64, buffers [][]byte) error {
	slots := make([]slot, len(buffers))
	next, underWay := int64(0), 0 // no slot has taken the bytes from next on
	ask := func(i uint64) {
		s := &slots[i]
		if s.offset == s.end {
			s.offset, s.end = next, min(next+int64(len(s.buf)), size)
			next = s.end
		}
		switch {
		case len(s.unwritten) > 0:
			r.Push(ring.Transfer(ring.OpWrite, dst, s.unwritten, s.offset, i))
		case s.offset < s.end:
			r.Push(ring.Transfer(ring.OpRead, src, s.buf[:s.end-s.offset], s.offset, i))
		default:
			return // no piece is left
		}
		underWay++
	}

	for i, buf := range buffers {
		slots[i].buf = buf
		ask(uint64(i))
	}
	var first error
	for underWay > 0 { // even after an error, as the kernel still has the other buffers
		if err := r.Submit(1); err != nil {
			return err
		}
		for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
			underWay--
			if first = cmp.Or(first, slots[answer.UserData].done(answer)); first == nil {
				ask(answer.UserData)
			}
		}
	}
	return first
}
