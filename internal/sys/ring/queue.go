package ring

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// In both queues the producer owns the tail and the consumer the head. The
// indices only grow, wrapping at 2³²; the mask turns one into a position.

type submissionQueue struct {
	head, tail, flags *uint32
	mask              uint32
	entries           []SQE
	filled            uint32 // our tail; the kernel learns it in Submit
}

type completionQueue struct {
	head, tail *uint32
	mask       uint32
	entries    []CQE
}

// Transfer describes a read into buf, or a write from it, at an offset in a
// file. The collector cannot see an address in an SQE, so buf must come from
// mmap, or be pinned, until the last CQE. For the fixed operations it must lie
// inside the registered buffer.
func Transfer(op Op, fd int, buf []byte, offset int64, userData uint64) SQE {
	return SQE{
		Op:       op,
		FD:       int32(fd),
		Offset:   uint64(offset),
		Addr:     Address(unsafe.SliceData(buf)),
		Len:      uint32(len(buf)),
		UserData: userData,
	}
}

// NoOffset is the offset of a pipe or a socket.
const NoOffset = -1

// Splice describes a move of up to length bytes into a pipe or a socket. One
// of the two descriptors must be a pipe. FixedFile applies to the target.
func Splice(from int, offset int64, to, length int) SQE {
	const noOffset = ^uint64(0) // NoOffset, as the kernel reads it
	return SQE{Op: OpSplice, Slot: uint32(from), Addr: uint64(offset), FD: int32(to), Offset: noOffset, Len: uint32(length)}
}

// Address turns a pointer into an SQE's Addr. What it points to must come from
// mmap, or be pinned, until the last CQE.
func Address[T byte | unix.Timespec](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// Push queues one SQE for the next Submit. Callers size the ring for all they
// may queue, because a link cannot span two submissions: a full queue is a bug.
func (r *Ring) Push(sqe SQE) {
	for r.Full() {
		if !r.polled || *r.sq.tail == atomic.LoadUint32(r.sq.head) && r.Full() {
			panic("ring: submission queue is full")
		}
		runtime.Gosched() // the polling thread can answer an SQE before it frees the entry
	}
	r.sq.entries[r.sq.filled&r.sq.mask] = sqe
	r.sq.filled++
}

// queued counts the SQEs pushed that the kernel has not taken. The atomic
// load orders the kernel's reading of an entry before our reuse of it.
func (r *Ring) queued() int { return int(r.sq.filled - atomic.LoadUint32(r.sq.head)) }

// Full reports that Push must wait for a Submit.
func (r *Ring) Full() bool { return r.queued() == len(r.sq.entries) }

// ready counts the CQEs that Pop can return. The atomic load orders the
// kernel's filling of an entry before our reading of it.
func (r *Ring) ready() int { return int(atomic.LoadUint32(r.cq.tail) - *r.cq.head) }

// Pending counts the SQEs pushed whose last CQE has not been popped.
func (r *Ring) Pending() int { return int(r.sq.filled - r.answered) }

// inKernel counts those of them that the kernel has, or will take unasked.
func (r *Ring) inKernel() int {
	if r.polled {
		return int(*r.sq.tail - r.answered)
	}
	return r.Pending() - r.queued()
}

// Submit hands the queued SQEs to the kernel and waits until wait CQEs are
// ready, or as many as can be. That is usually one system call.
//
// It returns early only when the kernel wants CQEs popped before it takes
// more; what it did not take stays queued for the next call.
func (r *Ring) Submit(wait int) error {
	// The atomic store makes the entries visible before the tail that covers them.
	atomic.StoreUint32(r.sq.tail, r.sq.filled)
	wait = min(wait, r.Pending(), len(r.cq.entries))
	if r.pollsDevice { // the kernel does not poll for more while one CQE is unread
		wait = min(wait, 1)
	}

	for r.polled {
		asleep := r.pollerAsleep()
		if !asleep && r.ready() >= wait {
			return nil // without a system call
		}
		if err := r.enter(0, wait); err != nil || r.ready() >= wait {
			return err
		}
	}
	// A malformed SQE can end a batch early, and a signal can end the wait.
	for r.queued() > 0 || r.ready() < wait {
		before := r.queued()
		if err := r.enter(before, wait); err != nil {
			return err
		}
		if before > 0 && r.queued() == before && r.ready() > 0 {
			break
		}
	}
	return nil
}

// Poll submits what is queued, has the kernel look at the device once, and
// reports whether a CQE is ready. It is for a ring made with IOPoll.
func (r *Ring) Poll() (ready bool, err error) {
	atomic.StoreUint32(r.sq.tail, r.sq.filled)
	err = r.enter(r.queued(), 0)
	return r.ready() > 0, err
}

// SubmitWithin is like Submit, but makes at most one system call, and waits no
// longer than the timeout. It needs Linux 5.11.
func (r *Ring) SubmitWithin(wait int, timeout time.Duration) error {
	atomic.StoreUint32(r.sq.tail, r.sq.filled)
	if r.polled && !r.pollerAsleep() && r.ready() >= wait {
		return nil
	}
	r.timeout = unix.NsecToTimespec(int64(timeout))
	r.waitArg.timeout = &r.timeout
	return r.enterWith(r.queued(), wait, &r.waitArg)
}

// pollerAsleep must follow the store of the tail, as Go's atomics guarantee:
// the thread sets its flag first and looks at the tail afterwards.
func (r *Ring) pollerAsleep() bool {
	return r.polled && atomic.LoadUint32(r.sq.flags)&sqNeedWakeup != 0
}

// enter makes one io_uring_enter call. Passing conditions are not errors:
// callers look at the queues and go round again.
func (r *Ring) enter(submit, wait int) error { return r.enterWith(submit, wait, nil) }

func (r *Ring) enterWith(submit, wait int, arg *waitArg) error {
	flags, argSize := uintptr(enterGetEvents), uintptr(0)
	if arg != nil {
		flags, argSize = flags|enterExtArg, unsafe.Sizeof(*arg)
	}
	if r.pollerAsleep() {
		flags |= enterSQWakeup
	}
	// Syscall6, unlike RawSyscall6, tells Go's scheduler that the thread may block.
	taken, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(submit), uintptr(wait), flags, uintptr(unsafe.Pointer(arg)), argSize)
	idlePoll := r.pollsDevice && submit == 0 && wait == 0 && r.ready() == 0
	if r.OnEnter != nil && !idlePoll {
		r.OnEnter(max(int(taken), 0), wait)
	}
	switch errno {
	case 0:
	case unix.EINTR, unix.EBUSY, unix.ETIME: // a signal; completions that need popping first; the timeout
	case unix.EAGAIN: // the kernel is short of memory
		time.Sleep(time.Millisecond)
	default:
		return os.NewSyscallError("io_uring_enter", errno)
	}
	return nil
}

// Pop returns the next CQE, if one is ready.
func (r *Ring) Pop() (CQE, bool) {
	if r.ready() == 0 {
		// CQEs that found the queue full wait inside the kernel until an
		// enter fetches them. Should that fail, so will the next Submit.
		overflowed := atomic.LoadUint32(r.sq.flags)&sqCQOverflow != 0
		if !overflowed || r.enter(0, 0) != nil || r.ready() == 0 {
			return CQE{}, false
		}
	}
	head := *r.cq.head
	cqe := r.cq.entries[head&r.cq.mask]
	// Copy first: once the head has moved, the kernel may overwrite the entry.
	atomic.StoreUint32(r.cq.head, head+1)
	if !cqe.More() {
		r.answered++
	}
	return cqe, true
}
