package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"ringsync/internal/sys/fsx"
)

// Go dies if it is refused a thread, so the threads are counted beforehand.
const (
	// Go's monitor, poller and thread starter, two for signals, and two for the progress line.
	fixedThreads = 7
	// The kernel's workers for one ring. A ring that can start none may wait for ever.
	ringThreads = 2
	// A job's own, its Go processor, and its ring's.
	threadsPerJob = 2 + ringThreads
	// Go starts a few more than it needs, when an idle one is not ready in time.
	surplusThreads = 3
	leastThreads   = fixedThreads + threadsPerJob + surplusThreads
)

// threadPlan is how a limit on threads is shared out.
type threadPlan struct {
	jobs, processors int
	reserved         int // Go threads to start at once; 0 if there are plenty
}

// plentyOfThreads leaves as many to other processes as this one can use.
func plentyOfThreads(jobs, processors int) int {
	return 2 * (fixedThreads + processors + jobs*threadsPerJob)
}

// planThreads takes at most half of a tight limit, unless one job needs more.
func planThreads(limit, jobs, processors int) threadPlan {
	if limit >= plentyOfThreads(jobs, processors) {
		// Workers live in system calls. Without a processor each, the
		// scheduler spends its time handing processors on.
		return threadPlan{jobs: jobs, processors: max(processors, jobs+1)}
	}
	jobs = max(1, min(jobs, (limit/2-fixedThreads)/threadsPerJob))
	return threadPlan{jobs: jobs, processors: jobs, reserved: fixedThreads + 2*jobs}
}

func checkThreadLimit(limit, needed int) error {
	if limit >= needed {
		return nil
	}
	return fmt.Errorf("too few threads: %d are needed, and the limit leaves %d; raise 'ulimit -u' or the cgroup's pids.max (TasksMax in systemd), or end other processes",
		needed, max(limit, 0))
}

// checkThreadsForChildren is for commands that time other processes. Those
// would fail to start under a tight limit, or be timed with fewer workers.
func checkThreadsForChildren() error {
	needed := plentyOfThreads(fsx.DefaultJobs(), runtime.GOMAXPROCS(0))
	return checkThreadLimit(fsx.ThreadLimit(needed), needed)
}

// startRuntime comes first in the process. Under a tight limit it leaves Go one
// processor, since the collector starts a thread for each while lists are read.
func (t *terminal) startRuntime() {
	processors := runtime.GOMAXPROCS(0)
	t.threadsAtStart = fsx.ThreadLimit(plentyOfThreads(fsx.DefaultJobs(), processors))
	if t.threadsAtStart < plentyOfThreads(1, processors) {
		runtime.GOMAXPROCS(1)
	}
	t.tooFewThreads = checkThreadLimit(t.threadsAtStart, leastThreads)
}

// fitRuntime sets Go up for walking a tree, until done is called. It returns
// the jobs that were asked for, where 0 is the default, or fewer if no more fit.
func (t *terminal) fitRuntime(asked int) (jobs int, done func(), err error) {
	wanted, processors := cmp.Or(asked, fsx.DefaultJobs()), runtime.GOMAXPROCS(0)
	limit := t.threadsAtStart
	if plenty := plentyOfThreads(wanted, processors); limit < plenty {
		limit = fsx.ThreadLimit(plenty)
	}
	if err := cmp.Or(t.tooFewThreads, checkThreadLimit(limit, leastThreads)); err != nil {
		return 0, nil, err
	}
	plan := planThreads(limit, wanted, processors)
	runtime.GOMAXPROCS(plan.processors)
	if plan.reserved > 0 {
		reserveThreads(plan.reserved)
		// With many processors, Go may have started more than planned before Main.
		if err := checkThreadLimit(limit, fsx.OwnThreads()+plan.jobs*ringThreads); err != nil {
			return 0, nil, err
		}
	}
	if plan.jobs < wanted {
		asked = plan.jobs
	}
	return asked, collectLessOften(), nil
}

// collectLessOften keeps the collector from running every few thousand files
// over a heap that holds almost nothing. A ballast does that: memory that is
// never touched, and so never resident. But making it would start a collection,
// which a short run can do without. So it is made after the first, which is put off.
func collectLessOften() (done func()) {
	const usual, untilFirst, ballastSize = 100, 300, 8 << 20
	if before := debug.SetGCPercent(untilFirst); before != usual { // the user has set GOGC
		debug.SetGCPercent(before)
		return func() {}
	}
	var ballast atomic.Pointer[[ballastSize]byte]
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetGCPercent(usual)
		ballast.Store(new([ballastSize]byte))
	}, struct{}{})
	return func() { ballast.Store(nil) }
}

// reserveThreads makes Go start its threads now. It keeps idle ones, so neither
// another process nor a ring's kernel workers can take their places mid-copy.
func reserveThreads(total int) {
	var holders sync.WaitGroup
	locked, release := make(chan struct{}), make(chan struct{})
	for held := 0; held < total && fsx.OwnThreads() < total; held++ {
		holders.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked <- struct{}{}
			<-release
		})
		<-locked
	}
	close(release)
	holders.Wait()
}
