package engine

import (
	"context"

	"golang.org/x/sys/unix"
)

// hintSize is how much of a file is asked for ahead. Once the copy starts, the
// kernel's own readahead takes over.
const hintSize = 256 << 10

// readahead gives a blocking engine what a ring has by nature: many reads
// under way at once. It announces each job to the kernel, and copies it later.
type readahead struct {
	Engine
	depth   int
	waiting []waitingJob
}

type waitingJob struct {
	ctx context.Context
	job Job
}

func (e *readahead) Copy(ctx context.Context, job Job) {
	if len(job.Ranges) > 0 && job.Ranges[0].Length > 0 && job.Align == 0 {
		first := job.Ranges[0]
		_ = unix.Fadvise(job.Src, first.Offset, min(first.Length, hintSize), unix.FADV_WILLNEED) // only a hint
	}
	if e.waiting = append(e.waiting, waitingJob{ctx, job}); len(e.waiting) > e.depth {
		e.copyOldest()
	}
}

func (e *readahead) copyOldest() {
	oldest := e.waiting[0]
	e.waiting[0], e.waiting = waitingJob{}, e.waiting[1:]
	e.Engine.Copy(oldest.ctx, oldest.job)
}

func (e *readahead) Drain() {
	for len(e.waiting) > 0 {
		e.copyOldest()
	}
	e.Engine.Drain()
}

func (e *readahead) Close() error {
	e.Drain()
	return e.Engine.Close()
}
