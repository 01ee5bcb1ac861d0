package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// needLockedMemory makes room for registered buffers. Before Linux 5.16, the
// usual limit is 64 KiB, and rings rightly go without them.
func needLockedMemory(t *testing.T) {
	t.Helper()
	const needed = 8 << 20
	var limit unix.Rlimit
	testenv.Check(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit))
	limit.Cur, limit.Max = max(limit.Cur, needed), max(limit.Max, needed)
	if unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		testenv.Skip(t, "needs ulimit -l 8192")
	}
}
