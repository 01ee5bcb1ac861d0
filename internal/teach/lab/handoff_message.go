package lab

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
)

// messenger hands each number over as a CQE in the other thread's ring. The threads share no memory.
type messenger struct {
	effort
	ring   *ring.Ring
	peerFD int
}

func messagesAllowed() error {
	r, err := newRing(1, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	ops, err := r.Ops()
	if err != nil {
		return deniedError{err}
	}
	return needMessages(ops)
}

func needMessages(known []ring.Op) error {
	if !slices.Contains(known, ring.OpMsgRing) {
		return errors.New("this kernel has no MSG_RING; that needs Linux 5.18")
	}
	return nil
}

// twoRings each have room for the given SQEs, and for twice as many CQEs.
func twoRings(entries int) (rings [2]*ring.Ring, err error) {
	if rings[0], err = newRing(entries, 0); err != nil {
		return rings, err
	}
	if rings[1], err = newRing(entries, 0); err != nil {
		_ = rings[0].Close()
	}
	return rings, err
}

func openMessengers(batch int) (boxes [2]mailbox, err error) {
	rings, err := twoRings(batch)
	if err != nil {
		return boxes, err
	}
	for i, r := range rings {
		m := &messenger{ring: r, peerFD: rings[1-i].FD()}
		r.OnEnter, boxes[i] = m.entered, m
	}
	return boxes, nil
}

func (m *messenger) exchange(out, in []uint64) error {
	for _, number := range out {
		m.ring.Push(ring.Message(m.peerFD, number))
	}
	m.ring.Expect(len(in))
	for m.ring.Pending() > 0 {
		if err := m.ring.Submit(m.ring.Pending()); err != nil {
			return err
		}
		for cqe, ok := m.ring.Pop(); ok; cqe, ok = m.ring.Pop() {
			switch {
			case cqe.Result < 0:
				return os.NewSyscallError("MSG_RING", unix.Errno(-cqe.Result))
			case cqe.UserData != 0: // 0 is the answer to a request of our own
				in[0], in = cqe.UserData, in[1:]
			}
		}
	}
	return nil
}

func (m *messenger) close() { _ = m.ring.Close() }
