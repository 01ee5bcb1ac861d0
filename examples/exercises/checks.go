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

// newFile makes a file in memory.
func newFile(text string) (*os.File, error) {
	fd, err := unix.MemfdCreate("exercise", 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "exercise")
	_, err = file.WriteAt([]byte(text), 0)
	return file, err
}

func checkBatch(readBlocks func(*ring.Ring, int, [][]byte) error) check {
	return func(r *ring.Ring, buffers [][]byte) error {
		const text = "one two six "
		file, err := newFile(text)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := readBlocks(r, int(file.Fd()), buffers); err != nil {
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

type ownRing interface {
	Push(request ring.SQE) bool
	Wait() (ring.CQE, error)
}

func checkRing[R ownRing](newRing func(int, ring.Params) (R, error)) check {
	return func(*ring.Ring, [][]byte) error {
		const places = 4
		fd, p, err := ring.Setup(places, ring.Params{})
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		r, err := newRing(fd, p)
		if err != nil {
			return err
		}
		var sent uint64
		for _, count := range []uint64{1, places, places, places, 2, places} { // both queues wrap
			var want, got []uint64
			for i := range count {
				sent++
				want = append(want, sent)
				if !r.Push(ring.SQE{Op: ring.OpNop, UserData: sent}) {
					return fmt.Errorf("it refuses a request when %d of %d places are taken", i, places)
				}
			}
			if count == places && r.Push(ring.SQE{Op: ring.OpNop}) {
				return errors.New("it pushes into a full queue, over a request that the kernel has not read")
			}
			for range count {
				answer, err := r.Wait()
				if err != nil {
					return err
				}
				got = append(got, answer.UserData)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				return fmt.Errorf("the requests %v got the answers %v; is the array filled in, and does the head move?", want, got)
			}
		}
		return checkCounters(fd, p, uint32(sent))
	}
}

// checkCounters looks in the shared memory for what really went through a ring.
func checkCounters(fd int, p ring.Params, sent uint32) error {
	queues, err := unix.Mmap(fd, ring.OffsetOfQueues, int(p.CQ.CQEs), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer unix.Munmap(queues) //nolint:errcheck // it only frees
	word := func(offset uint32) uint32 { return binary.NativeEndian.Uint32(queues[offset:]) }
	switch {
	case word(p.SQ.Head) != sent:
		return fmt.Errorf("the kernel took %d requests, not %d", word(p.SQ.Head), sent)
	case word(p.CQ.Head) != sent:
		return fmt.Errorf("the head of the completion queue is %d, not %d", word(p.CQ.Head), sent)
	}
	return nil
}
