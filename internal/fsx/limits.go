package fsx

import (
	"cmp"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// DefaultJobs is how many goroutines work on a tree unless the user says.
// There are more than processors because each spends time waiting for the disk.
func DefaultJobs() int { return min(max(2*runtime.NumCPU(), 4), 16) }

// FitJobs returns the number of goroutines to start: those asked for, or the
// default for 0, but no more than can each have the given number of descriptors.
func FitJobs(asked, descriptorsEach int) int {
	return max(1, min(cmp.Or(asked, DefaultJobs()), SpareDescriptors()/descriptorsEach))
}

// SpareDescriptors is how many more files may be opened under RLIMIT_NOFILE,
// keeping a few back for the runtime, the roots and the manifest.
func SpareDescriptors() int {
	const keptBack, plenty = 12, 1 << 16
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		limit.Cur = 1024
	}
	open, _ := os.ReadDir("/proc/self/fd")
	return int(min(limit.Cur, plenty)) - max(len(open), 3) - keptBack
}

// Umask returns the process's mask. It can be read only by setting it, so no
// file may be made meanwhile.
func Umask() uint32 {
	mask := unix.Umask(0o777)
	unix.Umask(mask)
	return uint32(mask)
}
