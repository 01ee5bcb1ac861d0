package cli

import (
	"cmp"
	"runtime"

	"ringsync/internal/fsx"
)

// useThreads gives every worker a Go processor of its own. Workers live in
// system calls, and with fewer processors than workers Go's scheduler spends
// its time handing them from one blocked thread to the next.
func useThreads(jobs int) {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), cmp.Or(jobs, fsx.DefaultJobs())+1))
}
