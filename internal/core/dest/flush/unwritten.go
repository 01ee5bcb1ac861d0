package flush

import (
	"time"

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
	waiting, underWay := fsx.Dirty()
	isBusy := underWay > 0 || c.flusher.Log.Meter().Read().In[event.Flushing]
	c.mu.Lock()
	most, isIdle := c.bytes, c.device.isIdle(time.Now(), isBusy)
	c.mu.Unlock()
	if isIdle {
		return 0
	}
	for _, file := range open[:min(len(open), mostAtOnce)] {
		most += min(file.Size, behindEach)
	}
	return min(most, waiting+underWay)
}

// deviceWatch tells a device that is behind from one that has been given nothing to do, as when the source is the slow side.
type deviceWatch struct{ busyAt time.Time }

func (w *deviceWatch) isIdle(now time.Time, isBusy bool) bool {
	if isBusy || w.busyAt.IsZero() { // at first, the cache may be filling for a device that will be slow
		w.busyAt = now
	}
	return now.Sub(w.busyAt) > time.Second/2
}
