package main

import (
	"errors"
	"time"

	"ringsync/examples/ring"
)

// Exercise 3. readWithin reads from a pipe, or returns os.ErrDeadlineExceeded
// if nothing comes within the limit. Write it.
//
// Link the read to a request with the operation ring.OpLinkTimeout. Its Addr is
// the address of a unix.Timespec, and its Len is 1. When the time has passed,
// the read answers ECANCELED. Two things to think about: how many answers come,
// and what keeps the Timespec where it is?
func readWithin(r *ring.Ring, fd int, buf []byte, limit time.Duration) (int, error) {
	return 0, errors.New("not written yet")
}
