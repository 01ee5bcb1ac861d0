package answers

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

// CopyFixed solves exercise 6.
func CopyFixed(r ring.Queue, src, dst int, buffers [][]byte) error {
	iovecs := make([]unix.Iovec, len(buffers))
	for i, buf := range buffers {
		iovecs[i].Base = &buf[0]
		iovecs[i].SetLen(len(buf))
	}
	if err := r.Register(ring.RegisterBuffers, unsafe.Pointer(&iovecs[0]), len(iovecs)); err != nil {
		return err
	}

	var offset int64
	for i, buf := range buffers {
		length := uint64(len(buf)) // as the user data, it says what the result should be
		read := ring.Transfer(ring.OpReadFixed, src, buf, offset, length)
		write := ring.Transfer(ring.OpWriteFixed, dst, buf, offset, length)
		read.BufIndex, write.BufIndex = uint16(i), uint16(i)
		read.Flags = ring.Link
		r.Push(read, write)
		offset += int64(len(buf))
	}
	if err := r.Submit(2 * len(buffers)); err != nil {
		return err
	}
	var first error
	for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
		if uint64(answer.Result) != answer.UserData {
			first = cmp.Or(first, answer.Err(), fmt.Errorf("a request moved only %d of %d bytes", answer.Result, answer.UserData))
		}
	}
	return errors.Join(first, r.Register(ring.UnregisterBuffers, nil, 0))
}
