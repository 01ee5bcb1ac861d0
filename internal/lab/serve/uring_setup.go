package serve

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/ring"
)

const (
	ringEntries = 4096
	bufferCount = 1024
	bufferSize  = 4096
	maxSlots    = 32768
)

func serveRing(b base) error {
	s := &ringServer{base: b, conns: map[int]*ringConn{}}
	defer s.close()
	if err := s.setUp(); err != nil {
		return fmt.Errorf("the ring server is %w: %w", engine.ErrUnavailable, err)
	}
	s.ring.OnEnter = func(int, int) { s.counts.Syscalls.Add(1) }
	s.ready()
	return s.loop()
}

func (s *ringServer) setUp() (err error) {
	choices := []ring.SetupFlags{ring.SubmitAll | ring.SingleIssuer | ring.DeferTaskrun, 0}
	if s.SQPoll {
		choices = []ring.SetupFlags{ring.SQPoll}
	}
	for _, flags := range choices {
		if s.ring, err = ring.New(ringEntries, flags); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	if err == nil { // the request that ends the loop, which also shows that the ring can be entered
		s.push(ring.SQE{Op: ring.OpPoll, FD: int32(s.stop), OpFlags: unix.POLLIN}, stopping, 0)
		err = s.ring.Submit(0)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, ring.Explain(err))
	}

	// Multishot receive cannot be probed for, but it came together with this.
	if ok, _ := s.ring.Supports(ring.OpSendZC); !ok {
		return errors.New("multishot receive needs Linux 6.0")
	}
	if s.buffers, err = s.ring.NewBufferRing(bufferCount, bufferSize); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return s.ring.RegisterFiles(int(min(limit.Cur, maxSlots)))
}

// close cancels every request and waits for it, before any buffer is freed.
func (s *ringServer) close() {
	if s.ring == nil {
		return
	}
	s.push(ring.SQE{Op: ring.OpCancel, OpFlags: ring.OpFlagsCancelAll}, unheeded, 0)
	for slot := range s.conns { // a zero-copy send ends only when its socket lets the data go
		s.push(ring.SQE{Op: ring.OpClose, Slot: uint32(slot) + 1}, unheeded, slot)
	}
	_ = s.ring.Submit(0)
	if s.ring.Close() == nil && s.buffers != nil {
		_ = s.buffers.Close()
	}
	for _, c := range s.conns {
		c.pinner.Unpin()
	}
	s.counts.Connections.Store(0)
}
