// Package answers has one solution to each exercise.
package answers

import (
	"cmp"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

// ReadBlocks solves exercise 1.
func ReadBlocks(r *ring.Ring, fd int, buffers [][]byte) error {
	for i, buf := range buffers {
		r.Push(ring.Transfer(ring.OpRead, fd, buf, int64(i*len(buf)), 0))
	}
	if err := r.Submit(len(buffers)); err != nil {
		return err
	}
	var first error
	for range buffers { // even after an error, or the next caller would get these answers
		answer, _ := r.Pop()
		first = cmp.Or(first, answer.Err())
	}
	return first
}

// ReadPipes solves exercise 2.
func ReadPipes(r *ring.Ring, pipes []int, buffers [][]byte) ([]int32, error) {
	for i, fd := range pipes {
		r.Push(ring.Transfer(ring.OpRead, fd, buffers[i], 0, uint64(i)))
	}
	if err := r.Submit(len(pipes)); err != nil {
		return nil, err
	}
	results := make([]int32, len(pipes))
	for range pipes {
		answer, _ := r.Pop()
		results[answer.UserData] = answer.Result
	}
	return results, nil
}

// ReadWithin solves exercise 3.
func ReadWithin(r *ring.Ring, fd int, buf []byte, limit time.Duration) (int, error) {
	const isRead, isTimeout = 1, 2
	timespec := unix.NsecToTimespec(int64(limit))
	var pinner runtime.Pinner
	pinner.Pin(&timespec) // or it would be on the stack, which can move
	defer pinner.Unpin()

	read := ring.Transfer(ring.OpRead, fd, buf, 0, isRead)
	read.Flags = ring.Link
	r.Push(read)
	r.Push(ring.SQE{Op: ring.OpLinkTimeout, Addr: uint64(uintptr(unsafe.Pointer(&timespec))), Len: 1, UserData: isTimeout})
	if err := r.Submit(2); err != nil { // both answer, whichever wins
		return 0, err
	}
	var answers [3]ring.CQE
	for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
		answers[answer.UserData] = answer
	}
	err := answers[isRead].Err()
	if err == unix.ECANCELED || err == unix.EINTR { // EINTR, if a kernel thread was waiting in the read
		err = os.ErrDeadlineExceeded
	}
	return max(int(answers[isRead].Result), 0), err
}

// SumOfNops solves exercise 4.
func SumOfNops(fd int, p ring.Params, count int) (uint64, error) {
	const access = unix.PROT_READ | unix.PROT_WRITE
	size := max(p.SQ.Array+4*p.SQEntries, p.CQ.CQEs+16*p.CQEntries)
	queues, err := unix.Mmap(fd, ring.OffsetOfQueues, int(size), access, unix.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	defer unix.Munmap(queues) //nolint:errcheck // it only frees
	sqeMemory, err := unix.Mmap(fd, ring.OffsetOfSQEs, int(64*p.SQEntries), access, unix.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	defer unix.Munmap(sqeMemory) //nolint:errcheck // it only frees

	word := func(offset uint32) *uint32 { return (*uint32)(unsafe.Pointer(&queues[offset])) }
	sqHead, sqTail, cqHead, cqTail := word(p.SQ.Head), word(p.SQ.Tail), word(p.CQ.Head), word(p.CQ.Tail)
	sqes := unsafe.Slice((*ring.SQE)(unsafe.Pointer(&sqeMemory[0])), p.SQEntries)
	cqes := unsafe.Slice((*ring.CQE)(unsafe.Pointer(&queues[p.CQ.CQEs])), p.CQEntries)

	var sum uint64
	for sent, answered := 0, 0; answered < count; {
		// With so few unanswered, neither queue can overflow.
		for ; sent < count && sent-answered < len(sqes); sent++ {
			place := *sqTail % p.SQEntries
			sqes[place] = ring.SQE{Op: ring.OpNop, UserData: uint64(sent + 1)}
			*word(p.SQ.Array + 4*place) = place
			atomic.StoreUint32(sqTail, *sqTail+1)
		}
		queued := *sqTail - atomic.LoadUint32(sqHead)
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(fd), uintptr(queued), 1, ring.EnterGetEvents, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return 0, errno
		}
		for ; *cqHead != atomic.LoadUint32(cqTail); answered++ {
			sum += cqes[*cqHead%p.CQEntries].UserData
			atomic.StoreUint32(cqHead, *cqHead+1)
		}
	}
	return sum, nil
}
