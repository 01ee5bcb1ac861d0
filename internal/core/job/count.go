package job

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// CountAhead finds the totals with a walk of its own, since a run's walk is only ever a little
// ahead of its copying. Beside a copy that walk is cheap, and it fills the cache for the run's.
// Beside a run that only passes over unchanged files it would add half as much again, so then it mostly rests.
func CountAhead(ctx context.Context, m *event.Meter, root string, selection walk.Options) {
	const headStart, stint, rest = 200 * time.Millisecond, 2 * time.Millisecond, 30
	pause := func(d time.Duration) {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	if pause(headStart); ctx.Err() != nil { // a short run is spared the second walk
		return
	}
	selection.Opened = nil
	began, before := time.Now(), m.Read()
	yield := new(runtime.Gosched)
	defer m.SetYield(nil)
	since, pace := began, countPace{}
	// It needs several goroutines to outrun many workers, but is outside their budget, so it takes them only where there is plenty.
	const mostJobs, descriptorsPerJob = 4, 200
	jobs := fsx.FitJobs(min(mostJobs, max(runtime.GOMAXPROCS(0)-1, 1)), descriptorsPerJob)
	var mu sync.Mutex // held during a rest, so that all of them rest
	err := walk.Each(ctx, root, selection, jobs, func(_ string, st *unix.Stat_t, _ error) {
		if st != nil && fsx.IsRegular(st) {
			m.Expect(st.Size, holesOf(st))
		}
		mu.Lock()
		defer mu.Unlock()
		pace.counted++
		if worked := time.Since(since); worked > stint {
			now := m.Read()
			pace.passed = now.Files - now.Worked.Files - (before.Files - before.Worked.Files)
			pace.worked, pace.elapsed = pace.worked+worked, time.Since(began)
			if !pace.isCostly() {
				m.SetYield(yield)
			} else {
				m.SetYield(nil)
				pause(min(worked, 2*stint) * rest) // longer than that, it was waiting and not working
			}
			since = time.Now()
		}
	})
	if err == nil {
		m.ExpectNoMore()
	}
}

// holesOf counts them only in a file that is mostly holes, since a filesystem that compresses saves blocks too.
func holesOf(st *unix.Stat_t) int64 {
	if data := st.Blocks * 512; data < st.Size/2 {
		return st.Size - data
	}
	return 0
}

// countPace is the entries that the count has met while it worked, and the files that the run has passed over in all that time.
type countPace struct {
	counted, passed int64
	worked, elapsed time.Duration
}

// isCostly reports that the count is not many times faster than the run.
func (p countPace) isCostly() bool {
	const times = 5
	return float64(p.counted)/p.worked.Seconds() < times*float64(p.passed)/p.elapsed.Seconds()
}
