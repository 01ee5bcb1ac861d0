package job

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"ringsync/engine"
	"ringsync/internal/core/mirror"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// Descriptors that one worker may hold.
const (
	perWorker        = 12 // its ring, the directories it is in, and passing needs
	perCopy          = 4  // source, destination, its directory, and that one's parent if it is staged
	perWaiting       = 3  // a file or directory that waits for a flush
	perHelper        = 4  // a goroutine of the committer, for a backup or a link
	leastDescriptors = 8  // for one worker that needs none of its reserves
	leastPerWorker   = perWorker + 2*perCopy + perWaiting
)

const (
	defaultDepth = 64
	mostWaiting  = 2048    // in the committer's two batches
	directChunk  = 2 << 20 // each one is a trip to the device, with no cache to merge them

	// When the number of workers is tuned, it stays within these.
	mostWorkers         = 64
	descriptorsPerAdded = 160
)

// budget divides RLIMIT_NOFILE among the workers beforehand, so that no open
// fails for want of a descriptor and no worker waits for another's.
type budget struct {
	workers     int // at first
	mostWorkers int
	mostWaiting int // for a flush
	mostHelpers int // of the committer
	tuning      engine.Options
}

// CheckDescriptors refuses a limit on open files under which no run could work.
func CheckDescriptors() error {
	if fsx.SpareDescriptors() < leastDescriptors {
		return problem.FewDescriptors
	}
	return nil
}

func divide(c *request.Copying, flushes bool, runs int) budget {
	b := budget{tuning: c.Tuning, workers: fsx.FitJobs(c.Jobs, leastPerWorker*runs)}
	b.tuning.Peers = b.workers
	if c.Jobs == 1 && c.Engine == defaultEngine { // one file after another, for a disk that seeks
		b.tuning.Depth = cmp.Or(b.tuning.Depth, 1)
	}
	if c.BytesPerSecond > 0 { // with long queues, the limit would hold only as an average over bursts
		b.tuning.Chunk = cmp.Or(b.tuning.Chunk, chunkForRate(c.BytesPerSecond))
		b.tuning.Depth = cmp.Or(b.tuning.Depth, 2)
	}
	if c.Direct {
		b.tuning.Chunk = cmp.Or(b.tuning.Chunk, directChunk)
	}

	spare := fsx.SpareDescriptors() / runs
	if flushes {
		forCommitter := max(0, min(spare/3, spare-b.workers*leastPerWorker, mostWaiting*perWaiting+mostWorkers*perHelper))
		b.mostHelpers = min(cmp.Or(c.Jobs, mostWorkers), forCommitter/4/perHelper)
		b.mostWaiting = (forCommitter - b.mostHelpers*perHelper) / perWaiting
		spare -= forCommitter
	}
	if b.mostWorkers = b.workers; c.Jobs == 0 && c.BytesPerSecond == 0 {
		b.mostWorkers = max(b.workers, min(mostWorkers, spare/descriptorsPerAdded))
	}
	share := spare/b.mostWorkers - perWorker - perCopy // one more copy is always being opened
	b.tuning.Depth = max(1, min(cmp.Or(b.tuning.Depth, defaultDepth), share/perCopy))
	return b
}

// helpers returns how many goroutines the committer may use. Each takes a thread, and most of a limit is for others.
func (j *job) helpers() int {
	const share = 16
	each := share * (1 + j.env.OtherRuns)
	return max(1, fsx.ThreadLimit(j.budget.mostHelpers*each)/each)
}

// tuningOfWorkers is nil if their number is fixed: by the user, or because the rate
// is, or because a connection sets the pace.
func (j *job) tuningOfWorkers() *mirror.Tuning {
	if c := &j.req.Copy; c.Jobs != 0 || c.BytesPerSecond != 0 || j.env.Far != nil {
		return nil
	}
	return &mirror.Tuning{
		Most: sync.OnceValue(func() int {
			// Go dies if it is refused a thread. Half of a limit is left to other processes.
			const threadsPerWorker, share = 4, 2
			each := threadsPerWorker * share * (1 + j.env.OtherRuns)
			fitting := fsx.ThreadLimit(j.budget.mostWorkers*each) / each
			return max(j.budget.workers, fitting)
		}),
		Busy: func() time.Duration { return fsx.CPUTime() / time.Duration(runtime.NumCPU()) },
	}
}

func chunkForRate(bytesPerSecond int64) int {
	const page, largest, chunksPerSecond = 4 << 10, 256 << 10, 50
	chunk := page
	for chunk < largest && int64(2*chunk*chunksPerSecond) <= bytesPerSecond {
		chunk *= 2
	}
	return chunk
}

// transfer says how the source is to move bytes.
func (j *job) transfer(log *event.Log) source.Transfer {
	c, ctx := &j.req.Copy, log.Context()
	t := source.Transfer{Direct: c.Direct, MakeHoles: c.MakeHoles, AcceptChanges: j.req.Policy.IsRsync(), Clone: c.Engine == defaultEngine}
	t.OpenEngine = func(pace func(int)) (engine.Engine, error) {
		opts := j.budget.tuning
		opts.Pace = pace
		if j.env.OpenEngine != nil {
			return j.env.OpenEngine(opts)
		}
		opened, err := engine.Open(c.Engine, opts)
		if !errors.Is(err, engine.ErrUnavailable) {
			return opened, err
		}
		// There was a ring when the run began, but there is no room for one more.
		log.WarnOnce(problem.Because(problem.EngineUnavailable, err))
		return engine.Open("rw", opts)
	}
	if c.BytesPerSecond > 0 {
		limiter := rate.NewLimiter(rate.Limit(c.BytesPerSecond), j.budget.tuning.Chunk)
		t.Pace = func(bytes int) {
			for ; bytes > 0 && ctx.Err() == nil; bytes -= limiter.Burst() {
				_ = limiter.WaitN(ctx, min(bytes, limiter.Burst())) // fails only when the run ends
			}
		}
	}
	return t
}
