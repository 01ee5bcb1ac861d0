// Package ring binds io_uring, without policy and without cgo.
//
// A ring is two queues in memory shared with the kernel. The program fills
// submission entries (Push), hands over a whole batch with one system call
// (Submit), and reads completion entries with none (Pop).
//
// A Ring belongs to one goroutine.
package ring

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Ring is one io_uring instance.
type Ring struct {
	// OnEnter, if set, is told of each io_uring_enter call as it returns,
	// but for a Poll that neither submits nor finds anything.
	OnEnter func(submitted, waitedFor int)

	waitArg     waitArg
	timeout     unix.Timespec
	features    uint32
	fd          int
	sq          submissionQueue
	cq          completionQueue
	rings       []byte // the mapping that holds both queues' indices and the CQEs
	sqes        []byte // the mapping that holds the SQEs
	answered    uint32 // counts the SQEs whose last CQE has been popped
	pollsDevice bool
	polled      bool // a kernel thread takes the SQEs
	registered  bool
}

// New makes a ring with room for at least the given number of queued SQEs.
// With SingleIssuer, the caller must be locked to its thread already.
func New(entries int, flags SetupFlags) (*Ring, error) { return setUp(entries, params{flags: flags}) }

// NewPolledOn makes a ring with SQPoll, whose kernel thread stays on the given core.
func NewPolledOn(entries, core int) (*Ring, error) {
	return setUp(entries, params{flags: SQPoll | sqAffinity, sqCore: uint32(core)})
}

func setUp(entries int, p params) (*Ring, error) {
	flags := p.flags
	if flags&SQPoll != 0 {
		p.sqIdleMillis = 10 // then the thread sleeps, and stops costing a core
	}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(entries), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("io_uring_setup", errno)
	}
	r := &Ring{fd: int(fd), features: p.features, polled: flags&SQPoll != 0, pollsDevice: flags&IOPoll != 0}
	if err := r.mapQueues(&p); err != nil {
		return nil, errors.Join(err, r.release())
	}
	return r, nil
}

// FD returns the descriptor, by which strace names the ring.
func (r *Ring) FD() int { return r.fd }

func (r *Ring) mapQueues(p *params) (err error) {
	const needed = featSingleMmap | featNoDrop | featRWCurPos // the last came with OpRead and OpWrite
	if p.features&needed != needed || r.polled && p.features&featSQPollNonFixed == 0 {
		return os.NewSyscallError("io_uring_setup", unix.ENOSYS)
	}
	size := max(p.sq.array+p.sqEntries*4, p.cq.cqes+p.cqEntries*uint32(unsafe.Sizeof(CQE{})))
	if r.rings, err = r.mmap(offsetRings, size); err != nil {
		return err
	}
	if r.sqes, err = r.mmap(offsetSQEs, p.sqEntries*uint32(unsafe.Sizeof(SQE{}))); err != nil {
		return err
	}

	word := func(offset uint32) *uint32 { return (*uint32)(unsafe.Pointer(&r.rings[offset])) }
	r.sq = submissionQueue{
		head:    word(p.sq.head),
		tail:    word(p.sq.tail),
		flags:   word(p.sq.flags),
		mask:    *word(p.sq.mask),
		entries: unsafe.Slice((*SQE)(unsafe.Pointer(&r.sqes[0])), p.sqEntries),
	}
	r.cq = completionQueue{
		head:    word(p.cq.head),
		tail:    word(p.cq.tail),
		mask:    *word(p.cq.mask),
		entries: unsafe.Slice((*CQE)(unsafe.Pointer(&r.rings[p.cq.cqes])), p.cqEntries),
	}
	// The kernel finds SQEs through an array of indices. Ours are always
	// used in order, so it is filled once.
	order := unsafe.Slice(word(p.sq.array), p.sqEntries)
	for i := range order {
		order[i] = uint32(i)
	}
	return nil
}

func (r *Ring) mmap(offset int64, size uint32) ([]byte, error) {
	mem, err := unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	return mem, os.NewSyscallError("mmap", err)
}

// Close waits for every submitted operation, discards the answers and frees
// the ring. Closing the descriptor alone would stop nothing, so only a nil
// result means that the kernel has finished with the caller's buffers.
func (r *Ring) Close() error {
	var err error
	for r.inKernel() > 0 && err == nil {
		if _, ok := r.Pop(); !ok {
			err = r.enter(0, 1)
		}
	}
	if err == nil && r.registered {
		// Closing would give the locked memory back too, but only some
		// milliseconds later, when the next ring may have been refused it.
		err = r.register(unregisterBuffers, nil, 0)
	}
	return errors.Join(err, r.release())
}

// Abandon frees the ring without waiting. The kernel may go on using the
// buffers of unanswered requests, so those must never be freed.
func (r *Ring) Abandon() { _ = r.release() }

func (r *Ring) release() error {
	var err error
	for _, mem := range [][]byte{r.sqes, r.rings} {
		if mem != nil {
			err = errors.Join(err, unix.Munmap(mem))
		}
	}
	err = errors.Join(err, unix.Close(r.fd))
	*r = Ring{fd: -1}
	return err
}
