package main

import "ringsync/examples/ring"

// Exercise 1. readBlocks fills the buffers from the start of a file, one after
// the other. It works, but it calls Submit for each. Make it call Submit once.
//
// The buffers are of one size, the file is long enough, and the ring has room.
func readBlocks(r *ring.Ring, fd int, buffers [][]byte) error {
	for i, buf := range buffers {
		r.Push(ring.Transfer(ring.OpRead, fd, buf, int64(i*len(buf)), 0))
		if err := r.Submit(1); err != nil {
			return err
		}
		if answer, _ := r.Pop(); answer.Err() != nil {
			return answer.Err()
		}
	}
	return nil
}
