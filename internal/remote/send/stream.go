package send

import (
	"context"
	"errors"
	"hash"
	"slices"
	"sync/atomic"

	"ringsync/internal/content/delta"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/queue"
	"ringsync/internal/remote/wire"
)

var errAborted = errors.New("the receiver gave up on it")

// stream sends one file's content: all of it, or with a basis, what that lacks.
type stream struct {
	pass   *pass
	number uint64
	ctx    context.Context
	abort  context.CancelFunc

	basis      *delta.Basis
	begun      bool
	encoder    *delta.Encoder // nil if everything is sent
	prover     hash.Hash
	sums       *queue.Queue[delta.Sums]
	unanswered atomic.Int64
}

func newStream(p *pass, number uint64, basis *delta.Basis) *stream {
	s := &stream{pass: p, number: number, basis: basis}
	s.ctx, s.abort = context.WithCancel(p.ctx)
	if basis != nil {
		s.prover, s.sums = protocol.NewProver(), queue.New[delta.Sums]()
	}
	return s
}

// Begin uses no basis the second time, since the first may have written over it.
func (s *stream) Begin(size, data int64) error {
	if !s.begun && s.takesTurns(data) {
		s.awaitTurn()
	}
	s.encoder = nil
	if s.basis != nil {
		s.prover.Reset()
		if !s.begun {
			s.encoder = delta.NewEncoder(s.basis, s)
		}
	}
	s.begun = true
	return s.send(&protocol.Begin{Request: s.number, Size: size, Data: data})
}

// takesTurns is false where the processor or another destination sets the pace, and not the link.
func (s *stream) takesTurns(data int64) bool {
	const large = 1 << 20
	isNew := s.basis == nil || s.basis.Overwritten == s.basis.Size && s.basis.Size < data // or only begun
	return data >= large && isNew && s.pass.sender.opts.ReadOnce == nil
}

// awaitTurn keeps the turn until the stream's context ends.
func (s *stream) awaitTurn() {
	large := s.pass.content.large
	select {
	case large <- struct{}{}:
		context.AfterFunc(s.ctx, func() { <-large })
	case <-s.ctx.Done():
	}
}

func (s *stream) WriteAt(data []byte, offset int64) (int, error) {
	if s.prover != nil {
		_, _ = s.prover.Write(data)
	}
	if s.encoder != nil {
		return s.encoder.WriteAt(data, offset)
	}
	return len(data), s.Literal(data, offset)
}

func (s *stream) finish() (proof *protocol.Proof, err error) {
	if s.encoder != nil {
		err = s.encoder.Close()
	}
	if s.prover != nil {
		proof = (*protocol.Proof)(s.prover.Sum(nil))
	}
	return proof, err
}

func (s *stream) send(m protocol.Message) error {
	if s.ctx.Err() != nil {
		return errAborted
	}
	return s.pass.content.send(m)
}

// The rest is the encoder's delta.Peer.

func (s *stream) Literal(data []byte, offset int64) error {
	for piece := range slices.Chunk(data, s.pass.sender.conn.Link.FrameSize()) {
		if err := s.send(&protocol.Content{Request: s.number, Offset: offset, Data: piece}); err != nil {
			return err
		}
		offset += int64(len(piece))
	}
	return nil
}

func (s *stream) Reuse(offset, from, length int64) error {
	return s.send(&protocol.Reuse{Request: s.number, Offset: offset, From: from, Length: length})
}

func (s *stream) AskSums(first int64, count int) error {
	s.unanswered.Add(1)
	return s.send(&protocol.AskSums{Request: s.number, First: first, Count: count})
}

func (s *stream) takeSums(sums delta.Sums) error {
	if s.unanswered.Add(-1) < 0 {
		return wire.Malformed("it sent sums that were not asked for")
	}
	s.sums.Push(sums)
	return nil
}

func (s *stream) TakeSums(wait bool) (sums delta.Sums, ok bool, err error) {
	if !wait {
		sums, ok = s.sums.Pop()
	} else if sums, ok = s.sums.Wait(s.ctx.Done()); !ok {
		err = errAborted
	}
	return sums, ok, err
}

func (s *stream) Room() int {
	const forAll = 16 << 20
	return forAll / int(s.pass.encoding.Load())
}
