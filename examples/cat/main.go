// Cat prints one file, which it reads through an io_uring. The whole ring is
// in this file.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These numbers and layouts are the kernel's, from linux/io_uring.h.
const (
	opRead         = 22
	enterGetEvents = 1
	offsetOfQueues = 0
	offsetOfSQEs   = 0x10000000
)

type sqe struct { // a request: 64 bytes
	op, flags uint8
	_         uint16
	fd        int32
	offset    uint64
	addr      uint64
	len       uint32
	_         uint32
	userData  uint64
	_         [3]uint64
}

type cqe struct { // an answer: 16 bytes
	userData uint64
	result   int32
	_        uint32
}

type params struct { // sq and cq say where each thing lies in the shared memory
	sqEntries, cqEntries uint32
	_                    [8]uint32
	sq                   struct{ head, tail, _, _, _, _, array, _, _, _ uint32 }
	cq                   struct{ head, tail, _, _, _, cqes, _, _, _, _ uint32 }
}

type ring struct {
	fd                             uintptr
	sqHead, sqTail, cqHead, cqTail *uint32
	sqes                           []sqe
	cqes                           []cqe
}

func newRing(entries uintptr) (*ring, error) {
	var p params
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, entries, uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return nil, fmt.Errorf("io_uring_setup: %w; run `ringsync doctor` for the reason and the fix", errno)
	}

	const access = unix.PROT_READ | unix.PROT_WRITE
	size := max(p.sq.array+4*p.sqEntries, p.cq.cqes+16*p.cqEntries)
	queues, err := unix.Mmap(int(fd), offsetOfQueues, int(size), access, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	sqes, err := unix.Mmap(int(fd), offsetOfSQEs, int(64*p.sqEntries), access, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}

	word := func(offset uint32) *uint32 { return (*uint32)(unsafe.Pointer(&queues[offset])) }
	for i := range p.sqEntries {
		*word(p.sq.array + 4*i) = i // place i of the queue always means SQE i
	}
	return &ring{
		fd:     fd,
		sqHead: word(p.sq.head), sqTail: word(p.sq.tail),
		cqHead: word(p.cq.head), cqTail: word(p.cq.tail),
		sqes: unsafe.Slice((*sqe)(unsafe.Pointer(&sqes[0])), p.sqEntries),
		cqes: unsafe.Slice((*cqe)(unsafe.Pointer(&queues[p.cq.cqes])), p.cqEntries),
	}, nil
}

// push queues a request, unless the queue is full.
func (r *ring) push(request sqe) bool {
	tail := *r.sqTail
	if tail-atomic.LoadUint32(r.sqHead) == uint32(len(r.sqes)) {
		return false // every place holds a request that the kernel has not read
	}
	r.sqes[tail%uint32(len(r.sqes))] = request
	atomic.StoreUint32(r.sqTail, tail+1) // only now may the kernel look
	return true
}

// wait submits what is queued, and returns the next answer.
func (r *ring) wait() (cqe, error) {
	head := *r.cqHead
	for head == atomic.LoadUint32(r.cqTail) {
		queued := *r.sqTail - atomic.LoadUint32(r.sqHead)
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, r.fd, uintptr(queued), 1, enterGetEvents, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return cqe{}, fmt.Errorf("io_uring_enter: %w", errno)
		}
	}
	answer := r.cqes[head%uint32(len(r.cqes))]
	atomic.StoreUint32(r.cqHead, head+1) // only now may the kernel reuse the place
	return answer, nil
}

func cat(path string) error {
	runtime.LockOSThread() // a request belongs to the thread that submitted it
	r, err := newRing(4)
	if err != nil {
		return err
	}
	fd, err := unix.Open(path, unix.O_RDONLY, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	// Go neither moves nor frees memory that came from mmap.
	buf, err := unix.Mmap(-1, 0, 64<<10, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}

	for {
		read := sqe{
			op:     opRead,
			fd:     int32(fd),
			offset: ^uint64(0), // -1: go on from the file's position, as read does
			addr:   uint64(uintptr(unsafe.Pointer(&buf[0]))),
			len:    uint32(len(buf)),
		}
		if !r.push(read) {
			return errors.New("the submission queue is full")
		}
		answer, err := r.wait()
		switch {
		case err != nil:
			return err
		case answer.result == -int32(unix.EINTR): // ask again
		case answer.result < 0:
			return fmt.Errorf("read %s: %w", path, unix.Errno(-answer.result))
		case answer.result == 0:
			return nil // the end of the file
		default:
			if _, err := os.Stdout.Write(buf[:answer.result]); err != nil {
				return err
			}
		}
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: cat FILE")
	}
	if err := cat(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
