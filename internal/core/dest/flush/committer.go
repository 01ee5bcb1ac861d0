package flush

import (
	"sync"
	"time"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
)

// A Waiter is a complete file, or a directory of them, that waits for its name. The
// committer calls its methods in this order, each on any goroutine.
type Waiter interface {
	// StartWriting is called if no syncfs has come first.
	StartWriting()
	// FlushFile is called for each file that no syncfs has vouched for.
	FlushFile(i int)
	// TakeName is always called. It must not wait for the committer.
	TakeName()
}

// Item is a waiter, with what the committer needs to know of it.
type Item struct {
	Waiter Waiter
	Volume *volume.Volume
	Files  int
	Bytes  int64
	// Alone asks for FlushFile even after a syncfs.
	Alone bool
}

// longestWait is the age at which a batch is flushed, however small.
const longestWait = 300 * time.Millisecond

// Committer flushes one batch and gives it its names, while the workers fill the next.
type Committer struct {
	flusher *Flusher
	// mostItems bounds the descriptors of both batches together.
	mostItems int

	mu       sync.Mutex
	progress sync.Cond // a batch has ended
	wake     chan struct{}
	running  bool
	waiting  int // goroutines that wait for progress

	next      []Item
	nextBytes int64
	since     time.Time // of the first in next
	items     int       // in both batches, as is bytes
	bytes     int64
	device    deviceWatch
	pace      pace
}

// NewCommitter returns one that holds up to mostItems, and one more for each worker.
func NewCommitter(f *Flusher, mostItems int) *Committer {
	c := &Committer{flusher: f, mostItems: max(mostItems, 1), wake: make(chan struct{}, 1), pace: pace{bytes: leastBatchBytes}}
	c.progress.L = &c.mu
	f.Log.Meter().AskUnwritten(c.unwritten)
	return c
}

// Add does not wait. A worker must call MakeRoom before it opens more.
func (c *Committer) Add(item Item) {
	item.Bytes = weigh(item.Files, item.Bytes)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.next) == 0 {
		c.since, c.pace.room = time.Now(), mostBatchBytes
		// Until a batch has its names, the files that it replaces take up room too.
		if free, _, ok := fsx.Space(item.Volume.FlushFD); ok {
			c.pace.room = free / 8
		}
	}
	c.next, c.nextBytes = append(c.next, item), c.nextBytes+item.Bytes
	c.items, c.bytes = c.items+1, c.bytes+item.Bytes
	if !c.running {
		c.running = true
		go c.run()
	} else if c.isDue() {
		c.nudge()
	}
}

// MakeRoom waits while the workers are too far ahead of the device.
func (c *Committer) MakeRoom() {
	c.await(func() bool { return c.items == 0 || c.items < c.mostItems && c.bytes < 2*c.pace.limit() })
}

// HoldsBack reports that a worker is waiting for the device.
func (c *Committer) HoldsBack() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting > 0
}

// Drain returns once every item has had its turn, even in a run that has stopped.
func (c *Committer) Drain() { c.await(func() bool { return c.items == 0 }) }

func (c *Committer) await(isMet func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isMet() {
		return
	}
	defer c.flusher.Log.Meter().Enter(event.Flushing)()
	for !isMet() {
		c.waiting++
		c.nudge()
		c.progress.Wait()
	}
}

func (c *Committer) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Committer) isCrowded() bool { return 2*len(c.next) >= c.mostItems }

func (c *Committer) isDue() bool {
	return c.waiting > 0 || c.isCrowded() || c.nextBytes >= c.pace.limit() || time.Since(c.since) >= longestWait
}

// run ends when there is nothing to do, so a committer needs no closing.
func (c *Committer) run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.next) > 0 {
		if c.isDue() {
			c.commitNext()
			continue
		}
		old := time.After(longestWait - time.Since(c.since))
		c.mu.Unlock()
		select {
		case <-c.wake:
		case <-old:
		}
		c.mu.Lock()
	}
	c.running = false
}

// commitNext lets go of the lock meanwhile.
func (c *Committer) commitNext() {
	items, bytes, crowded := c.next, c.nextBytes, c.isCrowded()
	c.next, c.nextBytes = nil, 0
	c.mu.Unlock()
	took := c.flusher.commit(items, crowded)
	c.mu.Lock()
	c.pace.learn(max(bytes, took.written), took.time)
	c.items, c.bytes, c.waiting = c.items-len(items), c.bytes-bytes, 0
	c.progress.Broadcast()
}
