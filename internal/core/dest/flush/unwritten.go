package flush

import (
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
)

// unwritten estimates how far the copying is ahead of the device. The run knows the most that
// it can be, in steps of a batch. The kernel follows the device closely, but counts other programs' pages too.
func (c *Committer) unwritten(open []event.LargeFile) int64 {
	const behindEach, mostAtOnce = 24 << 20, 8 // more are only waiting for their turn
	if !c.flusher.On {
		return 0
	}
	c.mu.Lock()
	most := c.bytes
	c.mu.Unlock()
	for _, file := range open[:min(len(open), mostAtOnce)] {
		most += min(file.Size, behindEach)
	}
	if most == 0 {
		return 0
	}
	return min(most, fsx.Dirty())
}
