package serve

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/sys/ring"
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
	s.push(ring.SQE{Op: ring.OpPoll, FD: int32(s.stop), OpFlags: unix.POLLIN}, stopping, 0)
	s.ready()
	return s.loop()
}

func (s *ringServer) openRing() (err error) {
	s.ring, err = s.newRing()
	if err == nil { // a filter may deny only the call that enters the ring
		s.ring.Push(ring.SQE{Op: ring.OpNop, UserData: userData(unheeded, 0)})
		err = s.ring.Submit(1)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, ring.Explain(err))
	}
	return nil
}

func (s *ringServer) setUp() (err error) {
	if err := s.openRing(); err != nil {
		return err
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

func (s *ringServer) newRing() (*ring.Ring, error) {
	switch {
	case s.pollCore != AnyCore:
		return ring.NewPolledOn(ringEntries, s.pollCore)
	case s.SQPoll:
		return ring.New(ringEntries, ring.SQPoll)
	}
	r, err := ring.New(ringEntries, ring.SubmitAll|ring.SingleIssuer|ring.DeferTaskrun)
	if errors.Is(err, unix.EINVAL) { // a kernel before 6.1
		return ring.New(ringEntries, 0)
	}
	return r, err
}

// close cancels every request and waits for it, before any buffer is freed.
func (s *ringServer) close() {
	if s.ring == nil {
		return
	}
	if s.buffers == nil { // no request was made, and this kernel may not know how to cancel all
		s.ring.Abandon()
		return
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	nowhere := make([]byte, unix.SizeofSockaddrInet4) // its family is AF_UNSPEC
	pinner.Pin(&nowhere[0])

	s.push(ring.SQE{Op: ring.OpCancel, OpFlags: ring.OpFlagsCancelAll}, unheeded, 0)
	for slot, c := range s.conns {
		// A zero-copy send cannot be cancelled, and lasts for as long as the
		// client does not read. Connecting to nowhere makes TCP drop the data.
		if c.inSend && c.zeroCopy {
			reset := ring.Transfer(ring.OpConnect, slot, nowhere, int64(len(nowhere)), 0)
			reset.Flags, reset.Len = ring.FixedFile, 0 // the address's length goes in Offset
			s.push(reset, unheeded, slot)
		}
	}
	_ = s.ring.Submit(0)
	if s.ring.Close() == nil {
		_ = s.buffers.Close()
	}
	for _, c := range s.conns {
		c.pinner.Unpin()
		c.relay.close(s.counts)
	}
	s.counts.Connections.Store(0)
}
