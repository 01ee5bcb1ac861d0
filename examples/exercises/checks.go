package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

func checkBatch(readBlocks func(*ring.Ring, int, [][]byte) error) check {
	return func(r *ring.Ring, buffers [][]byte) error {
		const text = "one two six "
		fd, err := unix.MemfdCreate("blocks", 0)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), "blocks")
		defer file.Close()
		if _, err := file.WriteString(text); err != nil {
			return err
		}
		if err := readBlocks(r, fd, buffers); err != nil {
			return err
		}
		if got := bytes.Join(buffers, nil); string(got) != text {
			return fmt.Errorf("the buffers hold %q, not %q", got, text)
		}
		if r.Submits != 1 {
			return fmt.Errorf("it calls Submit %d times, not once", r.Submits)
		}
		return nil
	}
}

// pipe is left open, so that a read which is still under way cannot meet a reused descriptor.
type pipe struct{ read, write int }

func newPipe(text string) (pipe, error) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return pipe{}, err
	}
	_, err := unix.Write(ends[1], []byte(text))
	return pipe{ends[0], ends[1]}, err
}

func (p pipe) empty() bool {
	n, err := unix.IoctlGetInt(p.read, unix.TIOCINQ)
	return err != nil || n == 0
}

func checkOrder(readPipes func(*ring.Ring, []int, [][]byte) ([]int32, error)) check {
	return func(r *ring.Ring, buffers [][]byte) error {
		slow, err1 := newPipe("")
		fast, err2 := newPipe("abc")
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		go func() {
			for drained := false; !drained; time.Sleep(20 * time.Millisecond) {
				drained = fast.empty()
			}
			_, _ = unix.Write(slow.write, []byte("z")) // a failure shows as a hang
		}()
		results, err := readPipes(r, []int{slow.read, fast.read}, buffers[:2])
		if want := []int32{1, 3}; err == nil && !slices.Equal(results, want) {
			return fmt.Errorf("the results are %v, but the pipes gave %v bytes", results, want)
		}
		return err
	}
}

func checkTimeout(readWithin func(*ring.Ring, int, []byte, time.Duration) (int, error)) check {
	return func(r *ring.Ring, buffers [][]byte) error {
		buf := buffers[0]
		p, err := newPipe("")
		if err != nil {
			return err
		}
		if _, err := readWithin(r, p.read, buf, time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("an empty pipe must give os.ErrDeadlineExceeded, but gave: %v", err)
		}
		// If the first read is still under way, it steals these bytes.
		if _, err := unix.Write(p.write, []byte("abc")); err != nil {
			return err
		}
		if n, err := readWithin(r, p.read, buf, time.Hour); n != 3 || err != nil || string(buf[:3]) != "abc" {
			return fmt.Errorf(`a pipe that holds "abc" gave %d bytes, %q and the error %v`, n, buf, err)
		}
		if r.Submits == 0 {
			return errors.New("it does not use the ring")
		}
		return nil
	}
}

func checkRing(sumOfNops func(int, ring.Params, int) (uint64, error)) check {
	return func(*ring.Ring, [][]byte) error {
		const count, want = 101, 101 * 102 / 2
		fd, p, err := ring.Setup(4)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		sum, err := sumOfNops(fd, p, count)
		if err != nil {
			return err
		}
		// The counters in the shared memory show what really went through the ring.
		queues, err := unix.Mmap(fd, ring.OffsetOfQueues, int(p.CQ.CQEs), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		defer unix.Munmap(queues) //nolint:errcheck // it only frees
		word := func(offset uint32) uint32 { return binary.NativeEndian.Uint32(queues[offset:]) }
		switch {
		case word(p.SQ.Head) != count:
			return fmt.Errorf("the kernel took %d requests, not %d", word(p.SQ.Head), count)
		case word(p.CQ.Head) != count:
			return fmt.Errorf("the head of the completion queue is %d, not %d", word(p.CQ.Head), count)
		case sum != want:
			return fmt.Errorf("the sum is %d, not %d; is the array of places filled in?", sum, want)
		}
		return nil
	}
}
