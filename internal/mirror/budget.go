package mirror

import (
	"cmp"

	"golang.org/x/time/rate"

	"ringsync/engine"
	"ringsync/internal/fsx"
)

// Descriptors that one worker may hold.
const (
	perWorker        = 12 // its ring, the directories it is in, and passing needs
	perCopy          = 3  // source, destination and the destination's directory
	perStagedFile    = 2  // waiting for a flush
	leastDescriptors = 8  // for one worker that needs none of its reserves
	leastPerWorker   = perWorker + 2*perCopy + perStagedFile
)

const (
	defaultDepth  = 64
	directChunk   = 2 << 20 // each one is a trip to the device, with no cache to merge them
	maxBatchFiles = 1024
	maxBatchBytes = 256 << 20
)

// budget divides RLIMIT_NOFILE among the workers beforehand, so that no open
// fails for want of a descriptor and no worker waits for another's.
type budget struct {
	workers    int
	batchFiles int
	tuning     engine.Options
}

func (r *run) budget() budget {
	spare := fsx.SpareDescriptors()
	b := budget{tuning: r.opts.Tuning}
	b.workers = fsx.FitJobs(r.opts.Jobs, leastPerWorker)
	b.tuning.Peers = b.workers
	if r.opts.Jobs == 1 && r.opts.Engine == "auto" { // one file after another, for a disk that seeks
		b.tuning.Depth = cmp.Or(b.tuning.Depth, 1)
	}
	if r.opts.BytesPerSecond > 0 {
		r.limitRate(&b.tuning)
	}
	if r.opts.Direct {
		b.tuning.Chunk = cmp.Or(b.tuning.Chunk, directChunk)
	}

	share := spare/b.workers - perWorker - perCopy // one more copy is always being opened
	forCopies := share
	if r.opts.Fsync {
		forCopies /= 2
	}
	b.tuning.Depth = max(1, min(cmp.Or(b.tuning.Depth, defaultDepth), forCopies/perCopy))
	b.batchFiles = max(1, min(maxBatchFiles, (share-b.tuning.Depth*perCopy)/perStagedFile))
	return b
}

// limitRate also keeps chunks small and queues short, or the limit would hold
// only as an average over long bursts.
func (r *run) limitRate(tuning *engine.Options) {
	const page, largest, chunksPerSecond = 4 << 10, 256 << 10, 50
	chunk := page
	for chunk < largest && int64(2*chunk*chunksPerSecond) <= r.opts.BytesPerSecond {
		chunk *= 2
	}
	tuning.Chunk = cmp.Or(tuning.Chunk, chunk)
	tuning.Depth = cmp.Or(tuning.Depth, 2)
	limiter := rate.NewLimiter(rate.Limit(r.opts.BytesPerSecond), tuning.Chunk)
	tuning.Pace = func(bytes int) {
		for ; bytes > 0 && r.ctx.Err() == nil; bytes -= limiter.Burst() {
			_ = limiter.WaitN(r.ctx, min(bytes, limiter.Burst())) // fails only when the run ends
		}
	}
}
