package main

import "ringsync/examples/ring"

// Exercise 2. readPipes reads once from each pipe into its buffer, and returns
// the result of each read. It has a bug that shows when a pipe is slow. Mend it.
func readPipes(r *ring.Ring, pipes []int, buffers [][]byte) ([]int32, error) {
	for i, fd := range pipes {
		r.Push(ring.Transfer(ring.OpRead, fd, buffers[i], 0, 0))
	}
	if err := r.Submit(len(pipes)); err != nil {
		return nil, err
	}
	results := make([]int32, len(pipes))
	for i := range pipes {
		answer, _ := r.Pop()
		results[i] = answer.Result
	}
	return results, nil
}
