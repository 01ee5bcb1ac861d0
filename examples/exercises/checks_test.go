package main

import (
	"strings"
	"testing"
	"time"

	"ringsync/examples/exercises/answers"
	"ringsync/examples/ring"
	"ringsync/internal/test/testenv"
)

func TestAnswersPass(t *testing.T) {
	testenv.NeedRing(t)
	for i, c := range []check{
		checkBatch(answers.ReadBlocks), checkOrder(answers.ReadPipes), checkTimeout(answers.ReadWithin), checkRing(answers.SumOfNops),
	} {
		if err := try(c); err != nil {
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
	onlyAdds := func(_ int, _ ring.Params, count int) (uint64, error) { return uint64(count * (count + 1) / 2), nil }
	for want, c := range map[string]check{
		"calls Submit 3 times":   checkBatch(readBlocks),
		"the results are [3 1]":  checkOrder(readPipes),
		"an empty pipe must":     checkTimeout(readWithin),
		"left in the ring":       checkTimeout(forgetsAnAnswer),
		"kernel took 0 requests": checkRing(onlyAdds),
	} {
		if err := try(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
