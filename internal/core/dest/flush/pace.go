package flush

import "time"

const (
	leastBatchBytes = 16 << 20
	mostBatchBytes  = 256 << 20
	// aim is how long the flush of a batch should take. That bounds what a stop has to
	// wait for, and how far the progress line can be ahead of a slow device.
	aim = 500 * time.Millisecond
)

// pace fits the size of a batch to the device.
type pace struct {
	bytes   int64
	room    int64 // that the free space allows
	wasSlow bool  // the last flush
}

func (p *pace) limit() int64 { return min(p.bytes, p.room) }

// learn takes the time of a flush. A quick one proves speed, but a small one that was slow may only show latency.
func (p *pace) learn(bytes int64, took time.Duration) {
	fitting := int64(min(float64(bytes)*float64(aim)/float64(max(took, 1)), mostBatchBytes))
	if took < aim && p.wasSlow { // that flush may have written this batch too
		fitting = p.bytes
	} else if took < aim {
		const mostGrowth = 4 // a device's own cache makes it look fast at first
		fitting = min(max(fitting, p.bytes), mostGrowth*p.bytes)
	}
	p.bytes, p.wasSlow = max(fitting, leastBatchBytes), took >= aim
}

// weigh returns what files add to a batch. Most of a large one has been written behind the copy.
func weigh(files int, bytes int64) int64 {
	const block = 4 << 10
	return min(bytes, leastBatchBytes) + int64(files)*block
}
