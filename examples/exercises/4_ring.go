package main

import (
	"errors"

	"ringsync/examples/ring"
)

// Exercise 4. Write the ring yourself. You get only what io_uring_setup gave.
// Use the types and constants of ring/abi.go, but nothing from ring/ring.go.
type myRing struct{}

// newRing maps the ring's memory, which may stay mapped for good.
func newRing(fd int, p ring.Params) (*myRing, error) {
	return nil, errors.New("not written yet")
}

// Push queues a request. If the queue is full, it changes nothing and returns false.
func (r *myRing) Push(request ring.SQE) bool {
	return false
}

// Wait returns the next answer. If none is ready, it submits what is queued, and waits.
func (r *myRing) Wait() (ring.CQE, error) {
	return ring.CQE{}, errors.New("not written yet")
}
