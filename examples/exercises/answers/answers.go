// Package answers has one solution to each exercise.
package answers

import (
	"cmp"
	"os"
	"runtime"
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
	r.Push(read, ring.SQE{Op: ring.OpLinkTimeout, Addr: uint64(uintptr(unsafe.Pointer(&timespec))), Len: 1, UserData: isTimeout})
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
