package engine

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// This file is all that differs for a ring that polls the device (IOPoll).

var errCannotPoll = fmt.Errorf("polling is %w: %w", ErrUnavailable, unix.EOPNOTSUPP)

// pollGrace is how long a device may stay silent after its job was cancelled.
const pollGrace = 500 * time.Millisecond

// polledChunk returns the largest chunk that both of a job's devices take as
// one request. The job's devices must have been filled in.
func (e *uring) polledChunk(job *Job) (int, error) {
	if job.size() == 0 {
		return e.opts.Chunk, nil
	}
	chunk := min(e.opts.Chunk, e.pollLimit(job.SrcDevice), e.pollLimit(job.DstDevice))
	unit := max(job.Align, pageSize)
	if job.Align == 0 || chunk < unit {
		return e.opts.Chunk, errCannotPoll
	}
	return chunk - chunk%unit, nil
}

func (e *uring) pollLimit(device uint64) int {
	limit, known := e.pollLimits[device]
	if !known {
		limit = fsx.PollLimit(device)
		e.pollLimits[device] = limit
	}
	return limit
}

// explainPolling marks the refusal of a filesystem that cannot poll, on a device that can.
func (e *uring) explainPolling(err error) error {
	if e.opts.uses(IOPoll) && errors.Is(err, unix.EOPNOTSUPP) {
		return errCannotPoll
	}
	return err
}

// poll waits for one completion. It spins here and not in the kernel, where no
// context could end the wait for a request that the device never answers.
func (e *uring) poll() error {
	start := time.Now()
	for {
		traceEnters(e.ring, e.opts.Trace)
		ready, err := e.ring.Poll()
		if ready || err != nil {
			return err
		}
		if time.Since(start) < pollGrace {
			continue
		}
		for i := range e.pairs {
			if t := e.pairs[i].transfer; t != nil && t.ctx.Err() != nil {
				return t.ctx.Err()
			}
		}
	}
}
