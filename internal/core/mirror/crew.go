package mirror

import (
	"sync"
	"sync/atomic"
	"time"

	"ringsync/internal/core/tune"
	"ringsync/internal/model/event"
)

// bytesPerFile is how many bytes count as much work as one more file.
const bytesPerFile = 64 << 10

// Tuning lets the number of workers change during a walk.
type Tuning struct {
	// Most is the limit. It is asked only when more workers could help, since finding it takes time.
	Most func() int
	// Busy returns the processor time used so far, divided by the number of processors.
	Busy func() time.Duration
}

// crew is the workers of a run. Package tune says how many there should be.
type crew struct {
	wanted, running atomic.Int64
	alive           atomic.Int64 // with those that are leaving
	done            atomic.Int64 // work, in bytes
}

// inParallel runs work on as many workers as are wanted now.
func (c *crew) inParallel(work func()) {
	var group sync.WaitGroup
	for range c.wanted.Load() {
		group.Go(work)
	}
	group.Wait()
}

// tuned is inParallel for a walk. work returns false if it left because of
// isSurplus, and true once the walk has ended.
func (c *crew) tuned(tuning *Tuning, log *event.Log, isHeldBack, work func() bool) {
	var group sync.WaitGroup
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	setWorkers := func(wanted int) {
		c.wanted.Store(int64(wanted))
		for c.running.Load() < int64(wanted) {
			c.running.Add(1)
			c.alive.Add(1)
			group.Go(func() {
				defer c.alive.Add(-1)
				if work() {
					end()
				}
			})
		}
		log.Count(func(s *event.Summary) { s.Workers.Note(wanted) })
	}
	c.running.Store(0)
	setWorkers(int(c.wanted.Load()))
	if tuning != nil {
		c.control(tuning, ended, isHeldBack, setWorkers)
	}
	group.Wait()
}

func (c *crew) control(tuning *Tuning, ended <-chan struct{}, isHeldBack func() bool, setWorkers func(int)) {
	const shortestWait, longestWait = 5 * time.Millisecond, 200 * time.Millisecond
	state := tune.Start(int(c.wanted.Load()), int(c.wanted.Load()))
	since, doneBefore, busyBefore := time.Now(), c.done.Load(), tuning.Busy()
	wasHeldBack := false
	for {
		select {
		case <-ended:
			return
		case <-time.After(min(max(time.Since(since)/4, shortestWait), longestWait)):
		}
		done, busy, elapsed := c.done.Load(), tuning.Busy(), time.Since(since)
		sample := tune.Sample{Elapsed: elapsed, Work: float64(done-doneBefore) / bytesPerFile, Busy: float64(busy-busyBefore) / float64(elapsed)}
		// A device that holds them back is a limit like the processors: more workers would only get further ahead of it.
		if wasHeldBack = wasHeldBack || isHeldBack(); wasHeldBack {
			sample.Busy = 1
		}
		// Until the surplus workers have gone, they count in the speed, and hold descriptors.
		if c.alive.Load() > c.wanted.Load() || !state.Accepts(sample) {
			continue
		}
		if sample.Busy < tune.BusyEnough {
			state.Most = tuning.Most()
		}
		state, since, doneBefore, busyBefore, wasHeldBack = state.Next(sample), time.Now(), done, busy, false
		setWorkers(state.Workers)
	}
}

// isSurplus reports whether the calling worker is one too many. If so, it must leave.
func (c *crew) isSurplus() bool {
	running := c.running.Load()
	return running > c.wanted.Load() && c.running.CompareAndSwap(running, running-1)
}
