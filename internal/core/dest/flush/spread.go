package flush

import (
	"sync"
	"sync/atomic"
)

// Spread calls do with each number below count, on up to most goroutines, of which the caller's is one.
func (f *Flusher) Spread(count, most int, do func(i int)) {
	width := min(count, most)
	if width > 1 {
		width = min(width, f.Helpers())
	}
	// Neighbours stay together, since they tend to need the lock of one directory.
	const turns = 4
	step := max(1, count/max(1, turns*width))
	var taken atomic.Int64
	work := func() {
		for from := 0; from < count; {
			from = int(taken.Add(int64(step))) - step
			for i := from; i < min(from+step, count); i++ {
				do(i)
			}
		}
	}
	var group sync.WaitGroup
	for range width - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}
