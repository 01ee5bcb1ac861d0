package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

// checkCopy has run copy a file that holds text, and compares the result.
func checkCopy(text string, run func(src, dst int) error) error {
	src, err1 := newFile(text)
	dst, err2 := newFile("")
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	defer src.Close()
	defer dst.Close()
	if err := run(int(src.Fd()), int(dst.Fd())); err != nil {
		return err
	}
	got, err := io.ReadAll(io.NewSectionReader(dst, 0, 200))
	if err == nil && string(got) != text {
		return fmt.Errorf("the copy holds %q, not %q", got, text)
	}
	return err
}

// copierRing watches a copier, and makes its life hard.
type copierRing struct {
	*ring.Ring
	shorten  uint8 // the operation that moves only a part of what is asked
	buffers  int
	busyTill int64 // no buffer may be idle until the reads have come this far

	readTill int64
	underWay int
	answers  []ring.CQE
	due      int // how many of them Pop may give
}

func (c *copierRing) Push(requests ...ring.SQE) {
	for _, request := range requests {
		if request.Flags&ring.Link != 0 {
			panic("it uses a link")
		}
		if request.Op == ring.OpRead {
			c.readTill = max(c.readTill, int64(request.Offset)+int64(request.Len))
		}
		if request.Op == c.shorten {
			request.Len -= request.Len / 2
		}
		c.Ring.Push(request)
		c.underWay++
	}
}

// Submit lets every request end, so that Pop can choose the order.
func (c *copierRing) Submit(answers int) error {
	if c.readTill < c.busyTill && (answers > 1 || answers == 1 && c.underWay < c.buffers) {
		panic(fmt.Sprintf("it leaves a buffer idle: it waits for %d of %d requests, and has %d buffers", answers, c.underWay, c.buffers))
	}
	err := c.Ring.Submit(max(answers, c.underWay) - len(c.answers))
	for answer, ok := c.Ring.Pop(); ok; answer, ok = c.Ring.Pop() {
		c.answers = append(c.answers, answer)
	}
	c.due = max(answers, 1)
	return err
}

// Pop gives the newest answer first, and no more than Submit waited for.
func (c *copierRing) Pop() (ring.CQE, bool) {
	last := len(c.answers) - 1
	if last < 0 || c.due == 0 {
		return ring.CQE{}, false
	}
	answer := c.answers[last]
	c.answers, c.due, c.underWay = c.answers[:last], c.due-1, c.underWay-1
	return answer, true
}

func checkCopier(copyAll func(ring.Queue, int, int, int64, [][]byte) error) check {
	const text = "the quick brown fox jumps over the lazy dog"
	const size = int64(len(text))
	return func(r *ring.Ring, buffers [][]byte) error {
		for _, trial := range []struct {
			name     string
			shorten  uint8
			text     string
			readOnly bool
			want     error
		}{
			{name: "whole reads and writes", text: text},
			{name: "short reads", text: text, shorten: ring.OpRead},
			{name: "short writes", text: text, shorten: ring.OpWrite},
			{name: "a source that ends early", text: text[:9], want: io.ErrUnexpectedEOF},
			{name: "writes that fail", text: text, readOnly: true, want: unix.EBADF},
		} {
			c := &copierRing{Ring: r, shorten: trial.shorten, buffers: len(buffers)}
			if trial.want == nil {
				c.busyTill = size
			}
			err := checkCopy(trial.text, func(src, dst int) error {
				if trial.readOnly {
					file, err := os.Open(os.DevNull)
					if err != nil {
						return err
					}
					defer file.Close()
					dst = int(file.Fd())
				}
				return copyAll(c, src, dst, size, buffers)
			})
			switch {
			case trial.want == nil && err != nil:
				return fmt.Errorf("with %s: %w", trial.name, err)
			case !errors.Is(err, trial.want):
				return fmt.Errorf("with %s, it must return %q, but: %v", trial.name, trial.want, err)
			case c.underWay > 0:
				return fmt.Errorf("with %s, it returns while requests are under way", trial.name)
			}
		}
		return nil
	}
}

// fixedRing takes only requests for registered buffers. The kernel checks the rest.
type fixedRing struct{ *ring.Ring }

func (f fixedRing) Push(requests ...ring.SQE) {
	for _, request := range requests {
		if request.Op != ring.OpReadFixed && request.Op != ring.OpWriteFixed {
			panic(fmt.Sprintf("operation %d uses no registered buffer", request.Op))
		}
	}
	f.Ring.Push(requests...)
}

func checkFixed(copyFixed func(ring.Queue, int, int, [][]byte) error) check {
	return func(r *ring.Ring, buffers [][]byte) error {
		err := checkCopy("one two six ", func(src, dst int) error { return copyFixed(fixedRing{r}, src, dst, buffers) })
		switch {
		case errors.Is(err, unix.EFAULT):
			return fmt.Errorf("%w; is the buffer registered, and does BufIndex name it?", err)
		case err != nil:
			return err
		case r.Submits == 0:
			return errors.New("it does not use the ring")
		case r.Register(ring.UnregisterBuffers, nil, 0) == nil:
			return errors.New("it leaves the buffers registered")
		}
		return nil
	}
}
