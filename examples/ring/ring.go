// Package ring is the ring of the example cat, grown to hold many requests at
// once. A ring belongs to one goroutine, which calls runtime.LockOSThread first.
package ring

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const access = unix.PROT_READ | unix.PROT_WRITE

// Ring is a submission queue and a completion queue.
type Ring struct {
	Submits int // how often Submit was called, which an exercise checks

	fd                             int
	queues, sqeMemory              []byte
	sqHead, sqTail, cqHead, cqTail *uint32
	sqes                           []SQE
	cqes                           []CQE
}

// Setup has the kernel make a ring, and returns its file descriptor.
func Setup(entries int) (int, Params, error) {
	var p Params
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(entries), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return -1, p, fmt.Errorf("io_uring_setup: %w; run `ringsync doctor` for the reason and the fix", errno)
	}
	return int(fd), p, nil
}

// New makes a ring in which that many requests can be queued.
func New(entries int) (*Ring, error) {
	fd, p, err := Setup(entries)
	if err != nil {
		return nil, err
	}
	r := &Ring{fd: fd}
	size := max(p.SQ.Array+4*p.SQEntries, p.CQ.CQEs+16*p.CQEntries)
	r.queues, err = unix.Mmap(fd, OffsetOfQueues, int(size), access, unix.MAP_SHARED)
	if err == nil {
		r.sqeMemory, err = unix.Mmap(fd, OffsetOfSQEs, int(64*p.SQEntries), access, unix.MAP_SHARED)
	}
	if err != nil {
		_ = r.Close() // the first error is the one that matters
		return nil, fmt.Errorf("mmap: %w", err)
	}

	word := func(offset uint32) *uint32 { return (*uint32)(unsafe.Pointer(&r.queues[offset])) }
	for i := range p.SQEntries {
		*word(p.SQ.Array + 4*i) = i // place i of the queue always means SQE i
	}
	r.sqHead, r.sqTail = word(p.SQ.Head), word(p.SQ.Tail)
	r.cqHead, r.cqTail = word(p.CQ.Head), word(p.CQ.Tail)
	r.sqes = unsafe.Slice((*SQE)(unsafe.Pointer(&r.sqeMemory[0])), p.SQEntries)
	r.cqes = unsafe.Slice((*CQE)(unsafe.Pointer(&r.queues[p.CQ.CQEs])), p.CQEntries)
	return r, nil
}

// Close does not wait for requests under way, so their buffers must outlive it.
func (r *Ring) Close() error {
	return errors.Join(unix.Munmap(r.queues), unix.Munmap(r.sqeMemory), unix.Close(r.fd))
}

// Buffer returns memory that Go neither moves nor frees.
func Buffer(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, access, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
}

// queued counts the requests that the kernel has not taken yet.
func (r *Ring) queued() int { return int(*r.sqTail - atomic.LoadUint32(r.sqHead)) }

// ready counts the answers that we have not taken yet.
func (r *Ring) ready() int { return int(atomic.LoadUint32(r.cqTail) - *r.cqHead) }

// Push queues a request. It does not submit to make room, because that could
// cut a link in two.
func (r *Ring) Push(request SQE) {
	if r.queued() == len(r.sqes) {
		panic("ring: the submission queue is full")
	}
	tail := *r.sqTail
	r.sqes[tail%uint32(len(r.sqes))] = request
	atomic.StoreUint32(r.sqTail, tail+1)
}

// Submit hands over all that is queued, and waits until that many answers are
// ready. It takes one system call, unless a signal cuts the wait short.
func (r *Ring) Submit(answers int) error {
	r.Submits++
	for r.queued() > 0 || r.ready() < answers {
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER,
			uintptr(r.fd), uintptr(r.queued()), uintptr(answers), EnterGetEvents, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return fmt.Errorf("io_uring_enter: %w", errno)
		}
	}
	return nil
}

// Pop returns the next answer, if one is ready.
func (r *Ring) Pop() (CQE, bool) {
	if r.ready() == 0 {
		return CQE{}, false
	}
	head := *r.cqHead
	answer := r.cqes[head%uint32(len(r.cqes))]
	atomic.StoreUint32(r.cqHead, head+1)
	return answer, true
}
