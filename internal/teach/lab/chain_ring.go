package lab

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

const (
	largestBatch = 64
	chainLength  = 6
	nameRoom     = 16
)

// chains copies each file by one chain of linked requests. An ordinary open
// answers with its descriptor too late for a read that is already queued. So
// each open fills a slot of the ring's table that we choose: a direct descriptor.
type chains struct {
	ring *ring.Ring
	size int
	mem  []byte // a name and a buffer for each chain of a batch; the kernel's until the batch has answered
}

func newChains(size int) (*chains, error) {
	r, err := newRing(largestBatch*chainLength, 0)
	if err != nil {
		return nil, err
	}
	c := &chains{ring: r, size: size}
	if err := c.setUp(); err != nil {
		_ = r.Close()
		return nil, err
	}
	return c, nil
}

func (c *chains) setUp() (err error) {
	if !c.ring.LinksFiles() {
		return errors.New("this kernel cannot open a file and use it in one chain; that needs Linux 5.17")
	}
	if err := c.ring.RegisterFiles(2 * largestBatch); errors.Is(err, unix.EMFILE) {
		return fmt.Errorf("%w; raise ulimit -n to %d", err, 2*largestBatch)
	} else if err != nil {
		return err
	}
	c.mem, err = fsx.MapMemory(largestBatch * (nameRoom + c.size))
	return err
}

// copier submits batch chains with each system call, and waits for them all.
func (c *chains) copier(batch int) copier {
	return func(s *sample, to int) (calls int, err error) {
		c.ring.OnEnter = func(int, int) { calls++ }
		for names := range slices.Chunk(s.names, batch) {
			for place, name := range names {
				c.queue(place, name, s.sources, to)
			}
			if err := cmp.Or(c.finish(), s.ctx.Err()); err != nil {
				return calls, err
			}
		}
		return calls, nil
	}
}

// queue makes the chain for one file. Its place in the batch decides its memory and its two slots.
func (c *chains) queue(place int, name string, from, to int) {
	mem := c.mem[place*(nameRoom+c.size):]
	path, buf := mem[:nameRoom], mem[nameRoom:][:c.size]
	copy(path, name+"\x00")
	source, target := uint32(2*place), uint32(2*place+1)

	// Slot counts from 1, because 0 asks for an ordinary descriptor. FD counts from 0.
	chain := [chainLength]ring.SQE{
		{Op: ring.OpOpenat, FD: int32(from), Addr: ring.Address(&path[0]), OpFlags: unix.O_RDONLY, Slot: source + 1},
		{Op: ring.OpOpenat, FD: int32(to), Addr: ring.Address(&path[0]), OpFlags: createFlags, Len: createMode, Slot: target + 1},
		{Op: ring.OpRead, FD: int32(source), Flags: ring.FixedFile, Addr: ring.Address(&buf[0]), Len: uint32(c.size)},
		{Op: ring.OpWrite, FD: int32(target), Flags: ring.FixedFile, Addr: ring.Address(&buf[0]), Len: uint32(c.size)},
		{Op: ring.OpClose, Slot: target + 1},
		{Op: ring.OpClose, Slot: source + 1},
	}
	for i, sqe := range chain {
		if i < chainLength-1 {
			sqe.Flags |= ring.IOLink
		}
		sqe.UserData = uint64(sqe.Op)
		c.ring.Push(sqe)
	}
}

// finish waits for every request, and returns the first failure. That is the
// cause: the requests behind it in its chain only say that they were cancelled.
func (c *chains) finish() (failure error) {
	for c.ring.Pending() > 0 {
		if err := c.ring.Submit(c.ring.Pending()); err != nil {
			return err
		}
		for cqe, ok := c.ring.Pop(); ok; cqe, ok = c.ring.Pop() {
			op, want := ring.Op(cqe.UserData), 0
			if op == ring.OpRead || op == ring.OpWrite {
				want = c.size
			}
			if int(cqe.Result) != want && (failure == nil || errors.Is(failure, unix.ECANCELED)) {
				failure = whole(strings.ToLower(op.String()), want)(int(cqe.Result), nil)
			}
		}
	}
	return failure
}

// close also closes the files that a broken chain left in their slots.
func (c *chains) close() {
	if c.ring.Close() == nil {
		_ = unix.Munmap(c.mem)
	}
}
