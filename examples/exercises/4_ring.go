package main

import (
	"errors"

	"ringsync/examples/ring"
)

// Exercise 4. Write the ring yourself. You get only what io_uring_setup gave.
//
// Map the memory. Send count requests with the operation ring.OpNop, and with
// the user data 1, 2, 3 and so on. Take every answer, and return the sum of
// their user data. The submission queue has four places, so it will wrap.
//
// Use the types and constants of ring/abi.go, but nothing from ring/ring.go.
func sumOfNops(fd int, p ring.Params, count int) (uint64, error) {
	return 0, errors.New("not written yet")
}
