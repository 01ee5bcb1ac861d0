package main

import (
	"errors"

	"ringsync/examples/ring"
)

// Exercise 6. copyFixed copies src to dst through registered buffers. Write it.
//
// Register the buffers, as a slice of unix.Iovec. Copy one piece through each,
// with ring.OpReadFixed linked to ring.OpWriteFixed. Then unregister them.
//
// src is as long as the buffers together, and the ring has room. Nothing will be short.
func copyFixed(r ring.Queue, src, dst int, buffers [][]byte) error {
	return errors.New("not written yet")
}
