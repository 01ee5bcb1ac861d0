package main

import (
	"errors"

	"ringsync/examples/ring"
)

// Exercise 5. copyAll copies size bytes from src to dst. That takes far more
// requests than the ring holds, but the ring has a place for each buffer. Write it.
//
//   - Keep each buffer busy: wait for one answer, and give its buffer new work.
//   - Use no links. Queue a write when its read has answered.
//   - Any read or write may be short.
//   - If src ends early, return io.ErrUnexpectedEOF.
//   - Return the first error, but only when no request is under way.
func copyAll(r ring.Queue, src, dst int, size int64, buffers [][]byte) error {
	return errors.New("not written yet")
}
