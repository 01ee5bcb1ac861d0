package engine

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// half tells the two requests of a pair apart.
type half uint64

const (
	reading half = iota
	writing
)

// maxStalls bounds the rounds in a row in which a pair moves nothing.
const maxStalls = 100

// pair is one chunk on its way: read into a buffer, then written from it.
type pair struct {
	index    int
	transfer *transfer // nil while idle
	next     *pair     // the transfer's next chunk
	buf      buffer    // length bytes, plus any O_DIRECT padding
	offset   int64
	length   int

	read, written int // progress through buf
	stalls        int

	// The round under way, by half.
	asked    [2]bool
	results  [2]int32
	inKernel int
}

func (p *pair) userData(which half) uint64 { return uint64(p.index)<<1 | uint64(which) }

func splitUserData(userData uint64) (index int, which half) {
	return int(userData >> 1), half(userData & 1)
}

// begin makes the pair the transfer's last chunk.
func (p *pair) begin(t *transfer, offset int64, length int) {
	*p = pair{index: p.index, buf: p.buf, transfer: t, offset: offset, length: length}
	if t.first == nil {
		t.first = p
	} else {
		t.last.next = p
	}
	t.last = p
}

func (p *pair) expect(which half) {
	p.asked[which] = true
	p.inKernel++
}

// account turns the answers of one round into progress, or into the real
// cause of failure. Whatever is left over is queued again by the caller.
func (p *pair) account() error {
	// If Linux 5.10 rejects a write at submission, it cancels the read before it.
	const cancelled = -int32(unix.ECANCELED)
	readCancelled := p.asked[reading] && p.results[reading] == cancelled
	if readCancelled && p.asked[writing] && p.results[writing] < 0 && p.results[writing] != cancelled {
		_, err := p.progress(writing)
		return os.NewSyscallError("write", err)
	}
	if p.asked[reading] {
		n, err := p.progress(reading)
		if err != nil {
			return os.NewSyscallError("read", err)
		}
		if p.results[reading] == 0 {
			return io.ErrUnexpectedEOF
		}
		// A short read breaks the link. The write's ECANCELED is then only
		// its echo: the rest is read first, and the whole written after.
		if p.read += n; p.read < p.length {
			return nil
		}
	}
	if p.asked[writing] {
		n, err := p.progress(writing)
		if err != nil {
			return os.NewSyscallError("write", err)
		}
		if p.results[writing] == 0 {
			return os.NewSyscallError("write", io.ErrShortWrite)
		}
		p.written += n
	}
	return nil
}

// progress returns the bytes that one half moved: none, without an error, if
// it is worth asking again.
func (p *pair) progress(which half) (int, error) {
	result := p.results[which]
	if result >= 0 {
		p.stalls = 0
		return int(result), nil
	}
	errno := unix.Errno(-result)
	if errno == unix.EAGAIN && which == reading { // some kernels take O_NONBLOCK at its word
		_ = fsx.ClearNonblock(p.transfer.Src)
	}
	passing := errno == unix.EINTR || errno == unix.EAGAIN || errno == unix.ECANCELED
	if p.stalls++; passing && p.stalls < maxStalls {
		return 0, nil
	}
	return 0, errno
}
