package cli

import (
	"testing"

	"ringsync/internal/request"
)

func TestThreadPlansFitTheirLimit(t *testing.T) {
	for _, processors := range []int{1, 2, 192} {
		for _, jobs := range []int{1, 4, request.MaxJobs} {
			plenty := plentyOfThreads(jobs, processors)
			for limit := leastThreads; limit < plenty; limit++ {
				plan := planThreads(limit, jobs, processors)
				goThreads := fixedThreads + plan.processors + plan.jobs
				if plan.jobs < 1 || plan.jobs > jobs || plan.reserved < goThreads || plan.reserved+plan.jobs*ringThreads+surplusThreads > limit {
					t.Fatalf("limit %d, %d jobs, %d processors: %+v", limit, jobs, processors, plan)
				}
			}
			if plan := planThreads(plenty, jobs, processors); plan.jobs != jobs || plan.processors < processors || plan.reserved != 0 {
				t.Errorf("%d jobs and %d processors are held back under a limit of %d: %+v", jobs, processors, plenty, plan)
			}
		}
	}
}
