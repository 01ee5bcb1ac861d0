package lab

import (
	"encoding/binary"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

// counterSize is what each read and write of an eventfd moves.
const counterSize = 8

// tray is memory that both threads share, with an eventfd as its bell. One
// write announces a whole batch. The threads take turns, so it needs no lock.
type tray struct {
	bell    int
	numbers []uint64
	filled  atomic.Int64 // stored after the numbers and loaded before them, which makes them visible
}

func (t *tray) put(numbers []uint64) { t.filled.Store(int64(copy(t.numbers, numbers))) }

func (t *tray) take(into []uint64) { copy(into, t.numbers[:t.filled.Load()]) }

// bell is a mailbox of two trays. It writes and reads their eventfds through its ring, or by plain calls if it has none.
type bell struct {
	effort
	own, peers *tray
	ring       *ring.Ring
	mem        []byte // the 1 to write, and room for the count that is read
}

func openPlainBells(batch int) ([2]mailbox, error) { return openBells(batch, [2]*ring.Ring{}, 0) }

func openRingBells(batch int) ([2]mailbox, error) {
	rings, err := twoRings(2)
	if err != nil {
		return [2]mailbox{}, err
	}
	// This lets a ring write at once, with no worker thread. It still waits for a read.
	return openBells(batch, rings, unix.EFD_NONBLOCK)
}

func openBells(batch int, rings [2]*ring.Ring, flags int) (boxes [2]mailbox, err error) {
	trays := [2]*tray{{bell: -1, numbers: make([]uint64, batch)}, {bell: -1, numbers: make([]uint64, batch)}}
	for i, r := range rings {
		b := &bell{own: trays[i], peers: trays[1-i], ring: r}
		if boxes[i] = b; err == nil {
			err = b.setUp(flags)
		}
	}
	if err != nil {
		boxes[0].close()
		boxes[1].close()
	}
	return boxes, err
}

func (b *bell) setUp(flags int) (err error) {
	if b.own.bell, err = unix.Eventfd(0, flags|unix.EFD_CLOEXEC); err != nil {
		return os.NewSyscallError("eventfd", err)
	}
	if b.mem, err = fsx.MapMemory(2 * counterSize); err != nil {
		return err
	}
	binary.NativeEndian.PutUint64(b.mem, 1)
	if b.ring != nil {
		b.ring.OnEnter = b.entered
	}
	return nil
}

func (b *bell) exchange(out, in []uint64) (err error) {
	if len(out) > 0 {
		b.peers.put(out)
		err = b.transfer(ring.OpWrite, unix.Write, b.peers.bell, b.mem[:counterSize])
	}
	if len(in) > 0 && err == nil {
		err = b.transfer(ring.OpRead, unix.Read, b.own.bell, b.mem[counterSize:])
	}
	if b.ring != nil && err == nil {
		err = b.finish()
	}
	if len(in) > 0 && err == nil {
		b.own.take(in)
	}
	return err
}

// transfer queues the request, or without a ring makes the call.
func (b *bell) transfer(op ring.Op, call func(int, []byte) (int, error), fd int, buf []byte) error {
	if b.ring != nil {
		b.ring.Push(ring.Transfer(op, fd, buf, 0, 0))
		return nil
	}
	for {
		b.syscalls++
		if _, err := call(fd, buf); err != unix.EINTR {
			return os.NewSyscallError("eventfd", err)
		}
	}
}

// finish rings the peer's bell and waits for our own, in one system call.
func (b *bell) finish() error {
	for b.ring.Pending() > 0 {
		if err := b.ring.Submit(b.ring.Pending()); err != nil {
			return err
		}
		for cqe, ok := b.ring.Pop(); ok; cqe, ok = b.ring.Pop() {
			if cqe.Result < 0 {
				return os.NewSyscallError("eventfd", unix.Errno(-cqe.Result))
			}
		}
	}
	return nil
}

func (b *bell) close() {
	if b.ring == nil || b.ring.Close() == nil {
		_ = unix.Munmap(b.mem)
	}
	if b.own.bell >= 0 {
		fsx.Close(b.own.bell)
	}
}
