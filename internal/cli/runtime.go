package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"ringsync/internal/fsx"
)

// Go dies if it is refused a thread, so the threads are counted beforehand.
const (
	// Go's monitor, poller and thread starter, two for signals, and two for the progress line.
	fixedThreads = 7
	// A job's own, its Go processor, and the kernel's workers for its ring.
	threadsPerJob = 4
	// A lone job can do with one kernel worker.
	leastThreads = fixedThreads + 3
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

// fitRuntime sets Go up for walking a tree, until done is called. It returns
// the jobs that were asked for, where 0 is the default, or fewer if no more fit.
func (t *terminal) fitRuntime(asked int) (jobs int, done func(), err error) {
	wanted, processors := cmp.Or(asked, fsx.DefaultJobs()), runtime.GOMAXPROCS(0)
	limit := fsx.ThreadLimit(plentyOfThreads(wanted, processors))
	if err := cmp.Or(t.tooFewThreads, checkThreadLimit(limit, leastThreads)); err != nil {
		return 0, nil, err
	}
	plan := planThreads(limit, wanted, processors)
	runtime.GOMAXPROCS(plan.processors)
	reserveThreads(plan.reserved)
	if plan.jobs < wanted {
		asked = plan.jobs
	}
	// The ballast, never touched and so never resident, keeps the collector from
	// running every few thousand files over a heap that holds almost nothing.
	ballast := make([]byte, 8<<20)
	return asked, func() { runtime.KeepAlive(ballast) }, nil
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
