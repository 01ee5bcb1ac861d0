package answers

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

// Ring solves exercise 4.
type Ring struct {
	fd                             int
	sqHead, sqTail, cqHead, cqTail *uint32
	sqes                           []ring.SQE
	cqes                           []ring.CQE
}

// NewRing maps the ring's memory for good.
func NewRing(fd int, p ring.Params) (*Ring, error) {
	const access = unix.PROT_READ | unix.PROT_WRITE
	size := max(p.SQ.Array+4*p.SQEntries, p.CQ.CQEs+16*p.CQEntries)
	queues, err := unix.Mmap(fd, ring.OffsetOfQueues, int(size), access, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	sqes, err := unix.Mmap(fd, ring.OffsetOfSQEs, int(64*p.SQEntries), access, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	word := func(offset uint32) *uint32 { return (*uint32)(unsafe.Pointer(&queues[offset])) }
	for i := range p.SQEntries {
		*word(p.SQ.Array + 4*i) = i
	}
	return &Ring{
		fd:     fd,
		sqHead: word(p.SQ.Head), sqTail: word(p.SQ.Tail),
		cqHead: word(p.CQ.Head), cqTail: word(p.CQ.Tail),
		sqes: unsafe.Slice((*ring.SQE)(unsafe.Pointer(&sqes[0])), p.SQEntries),
		cqes: unsafe.Slice((*ring.CQE)(unsafe.Pointer(&queues[p.CQ.CQEs])), p.CQEntries),
	}, nil
}

// queued subtracts, which stays right when the counters wrap. Comparing them would not.
func (r *Ring) queued() int { return int(*r.sqTail - atomic.LoadUint32(r.sqHead)) }

// Push queues a request, unless the queue is full.
func (r *Ring) Push(request ring.SQE) bool {
	if r.queued() == len(r.sqes) {
		return false
	}
	r.sqes[*r.sqTail%uint32(len(r.sqes))] = request
	atomic.StoreUint32(r.sqTail, *r.sqTail+1)
	return true
}

// Wait returns the next answer.
func (r *Ring) Wait() (ring.CQE, error) {
	head := *r.cqHead
	for head == atomic.LoadUint32(r.cqTail) {
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(r.queued()), 1, ring.EnterGetEvents, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return ring.CQE{}, errno
		}
	}
	answer := r.cqes[head%uint32(len(r.cqes))]
	atomic.StoreUint32(r.cqHead, head+1)
	return answer, nil
}
