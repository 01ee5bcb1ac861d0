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
	polled                         bool
	flags                          *uint32
	queues, sqeMemory              []byte
	sqHead, sqTail, cqHead, cqTail *uint32
	sqes                           []SQE
	cqes                           []CQE
}

// Queue is the part of a Ring that two exercises get, so that their checks can watch it.
type Queue interface {
	Push(requests ...SQE)
	Submit(answers int) error
	Pop() (CQE, bool)
	Register(what int, arg unsafe.Pointer, count int) error
}

// Setup has the kernel make a ring, and returns its file descriptor.
func Setup(entries int, p Params) (int, Params, error) {
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(entries), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return -1, p, fmt.Errorf("io_uring_setup: %w; run `ringsync doctor` for the reason and the fix", errno)
	}
	return int(fd), p, nil
}

// New makes a ring in which that many requests can be queued.
func New(entries int) (*Ring, error) { return NewWith(entries, Params{}) }

// NewWith is like New, with wishes for the kernel.
func NewWith(entries int, wishes Params) (*Ring, error) {
	fd, p, err := Setup(entries, wishes)
	if err != nil {
		return nil, err
	}
	r := &Ring{fd: fd, polled: p.Flags&SetupSQPoll != 0}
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
	r.flags = word(p.SQ.Flags)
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

// Queued counts the requests that the kernel has not taken yet.
func (r *Ring) Queued() int { return int(*r.sqTail - atomic.LoadUint32(r.sqHead)) }

// Ready counts the answers that we have not taken yet.
func (r *Ring) Ready() int { return int(atomic.LoadUint32(r.cqTail) - *r.cqHead) }

// Overflowed says that more answers wait in the kernel, until a Submit fetches them.
func (r *Ring) Overflowed() bool { return atomic.LoadUint32(r.flags)&SQCQOverflow != 0 }

// Asleep says that the polling thread has stopped watching the queue. The load
// must follow the store of the tail, and Go's atomics keep that order.
func (r *Ring) Asleep() bool { return atomic.LoadUint32(r.flags)&SQNeedWakeup != 0 }

// Push queues requests, which the kernel sees all at once. The caller sees to
// the room: to submit in here could cut a link in two.
func (r *Ring) Push(requests ...SQE) {
	if r.Queued()+len(requests) > len(r.sqes) {
		panic("the submission queue is full")
	}
	tail := *r.sqTail
	for _, request := range requests {
		r.sqes[tail%uint32(len(r.sqes))] = request
		tail++
	}
	atomic.StoreUint32(r.sqTail, tail)
}

// stranded says that there are requests which the kernel will not take by itself.
func (r *Ring) stranded() bool { return r.Queued() > 0 && (!r.polled || r.Asleep()) }

// Submit hands over all that is queued, and waits until that many answers are
// ready. It takes one system call, unless a signal cuts the wait short.
func (r *Ring) Submit(answers int) error {
	if answers > len(r.cqes) {
		return fmt.Errorf("cannot wait for %d answers in a queue of %d", answers, len(r.cqes))
	}
	r.Submits++
	for r.stranded() || r.Ready() < answers {
		flags := uintptr(EnterGetEvents)
		if r.Asleep() {
			flags |= EnterSQWakeup
		}
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER,
			uintptr(r.fd), uintptr(r.Queued()), uintptr(answers), flags, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return fmt.Errorf("io_uring_enter: %w", errno)
		}
	}
	return nil
}

// Pop returns the next answer, if one is ready.
func (r *Ring) Pop() (CQE, bool) {
	if r.Ready() == 0 {
		return CQE{}, false
	}
	head := *r.cqHead
	answer := r.cqes[head%uint32(len(r.cqes))]
	atomic.StoreUint32(r.cqHead, head+1)
	return answer, true
}

// Register changes or asks about the ring's settings. arg points to count
// things, of a type that depends on what.
func (r *Ring) Register(what int, arg unsafe.Pointer, count int) error {
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_REGISTER, uintptr(r.fd), uintptr(what), uintptr(arg), uintptr(count), 0, 0)
	if errno != 0 {
		return fmt.Errorf("io_uring_register: %w", errno)
	}
	return nil
}
