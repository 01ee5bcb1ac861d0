package cli

import (
	"cmp"
	"runtime"

	"ringsync/internal/fsx"
)

// tuneRuntime sets Go up for walking a tree, until done is called.
//
// Every worker gets a Go processor of its own. Workers live in system calls,
// and with fewer processors the scheduler spends its time handing them on.
//
// The ballast, never touched and so never resident, keeps the collector from
// running every few thousand files over a heap that holds almost nothing.
func tuneRuntime(jobs int) (done func()) {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), cmp.Or(jobs, fsx.DefaultJobs())+1))
	ballast := make([]byte, 8<<20)
	return func() { runtime.KeepAlive(ballast) }
}
