// Package queue hands work from the goroutine that reads a connection, which must
// never wait, to those that do the work. Its users bound it by credit.
package queue

import "sync"

// Queue is first in, first out, for any number of goroutines at either end.
type Queue[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

// New returns an empty queue.
func New[T any]() *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1)} }

// Push never waits.
func (q *Queue[T]) Push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.signal()
}

// Pop never waits either.
func (q *Queue[T]) Pop() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == 0 {
		return item, false
	}
	item, q.items[0] = q.items[0], item
	if q.items = q.items[1:]; len(q.items) > 0 {
		q.signal()
	}
	return item, true
}

// Ready wakes one goroutine when there may be an item. That one must then Pop.
func (q *Queue[T]) Ready() <-chan struct{} { return q.ready }

// Wait returns the next item, unless done is closed first.
func (q *Queue[T]) Wait(done <-chan struct{}) (item T, ok bool) {
	for {
		select {
		case <-done:
			return item, false
		default:
		}
		if item, ok = q.Pop(); ok {
			return item, true
		}
		select {
		case <-q.ready:
		case <-done:
		}
	}
}

func (q *Queue[T]) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}
