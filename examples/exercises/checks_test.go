package main

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/examples/exercises/answers"
	"ringsync/examples/ring"
	"ringsync/internal/test/testenv"
)

func tryHere(t *testing.T, c check) error {
	err := try(c)
	if errors.Is(err, unix.ENOMEM) {
		testenv.Skip(t, "needs some locked memory, which this user's other processes have taken")
	}
	return err
}

func TestAnswersPass(t *testing.T) {
	testenv.NeedRing(t)
	for i, c := range []check{
		checkBatch(answers.ReadBlocks), checkOrder(answers.ReadPipes), checkTimeout(answers.ReadWithin), checkRing(answers.NewRing),
		checkCopier(answers.CopyAll), checkFixed(answers.CopyFixed),
	} {
		if err := tryHere(t, c); err != nil {
			t.Errorf("exercise %d: %v", i+1, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	testenv.NeedRing(t)
	forgetsAnAnswer := func(r *ring.Ring, fd int, buf []byte, limit time.Duration) (int, error) {
		if limit < time.Second {
			return answers.ReadWithin(r, fd, buf, limit)
		}
		r.Push(ring.Transfer(ring.OpRead, fd, buf, 0, 0))
		return 3, r.Submit(1)
	}
	neverFull := func(fd int, p ring.Params) (ownRing, error) {
		r, err := answers.NewRing(fd, p)
		return acceptsAll{r}, err
	}
	allAtOnce := func(r ring.Queue, src, _ int, size int64, buffers [][]byte) error {
		for offset := range size {
			r.Push(ring.Transfer(ring.OpRead, src, buffers[0], offset, 0))
		}
		return nil
	}
	oneBuffer := func(r ring.Queue, src, dst int, size int64, buffers [][]byte) error {
		return answers.CopyAll(r, src, dst, size, buffers[:1])
	}
	// These two spoil a right answer by changing what it tells the ring, or hears from it.
	copier := func(spoil func(*spoiled)) check {
		return checkCopier(func(r ring.Queue, src, dst int, size int64, buffers [][]byte) error {
			s := &spoiled{Queue: r}
			spoil(s)
			return answers.CopyAll(s, src, dst, size, buffers)
		})
	}
	fixed := func(change func(*ring.SQE)) check {
		return checkFixed(func(r ring.Queue, src, dst int, buffers [][]byte) error {
			return answers.CopyFixed(&spoiled{Queue: r, change: change}, src, dst, buffers)
		})
	}
	for want, c := range map[string]check{
		"calls Submit 3 times":   checkBatch(readBlocks),
		"the results are [3 1]":  checkOrder(readPipes),
		"an empty pipe must":     checkTimeout(readWithin),
		"left in the ring":       checkTimeout(forgetsAnAnswer),
		"into a full queue":      checkRing(neverFull),
		"queue is full":          checkCopier(allAtOnce),
		"leaves a buffer idle":   checkCopier(oneBuffer),
		"with short reads":       copier(func(s *spoiled) { s.believed = ring.OpRead }),
		"with short writes":      copier(func(s *spoiled) { s.believed = ring.OpWrite }),
		"requests are under way": copier(func(s *spoiled) { s.givesUp = true }),
		"does BufIndex name it":  fixed(func(r *ring.SQE) { r.BufIndex = 0 }),
		"no registered buffer":   fixed(func(r *ring.SQE) { r.Op = ring.OpRead }),
		"moved only 3 of 4":      fixed(func(r *ring.SQE) { r.Offset++ }),
	} {
		if err := tryHere(t, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type acceptsAll struct{ ownRing }

func (a acceptsAll) Push(request ring.SQE) bool { a.ownRing.Push(request); return true }

type spoiled struct {
	ring.Queue
	change   func(*ring.SQE)
	believed uint8 // this operation is never found to be short
	givesUp  bool  // it waits no more once the source has ended

	asked [3]ring.SQE
	ended bool
}

func (s *spoiled) Push(requests ...ring.SQE) {
	for _, request := range requests {
		if s.change != nil {
			s.change(&request)
		} else {
			s.asked[request.UserData] = request
		}
		s.Queue.Push(request)
	}
}

func (s *spoiled) Submit(answers int) error {
	if s.givesUp && s.ended {
		return io.ErrUnexpectedEOF
	}
	return s.Queue.Submit(answers)
}

func (s *spoiled) Pop() (ring.CQE, bool) {
	answer, ok := s.Queue.Pop()
	s.ended = s.ended || ok && answer.Result == 0
	if ok && s.believed != 0 && s.asked[answer.UserData].Op == s.believed && answer.Result > 0 {
		answer.Result = int32(s.asked[answer.UserData].Len)
	}
	return answer, ok
}
