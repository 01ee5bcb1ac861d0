package fsx

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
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
	return int(min(limit.Cur, plenty)) - max(openDescriptors(), 3) - keptBack
}

// openDescriptors counts the one that a listing of them would take.
func openDescriptors() int {
	const dir = "/proc/self/fd"
	if st, err := Path(dir).Stat(); err == nil && st.Size > 0 { // since Linux 6.2
		return int(st.Size) + 1
	}
	open, _ := os.ReadDir(dir)
	return len(open)
}

// Umask returns the process's mask. It can be read only by setting it, so no
// file may be made meanwhile.
func Umask() uint32 {
	mask := unix.Umask(0o777)
	unix.Umask(mask)
	return uint32(mask)
}

// CurrentUser returns the rights of this process.
func CurrentUser() meta.User {
	var caps [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0]) != nil && os.Geteuid() == 0 {
		caps[0].Effective = ^uint32(0)
	}
	user := meta.User{
		UID:       uint32(os.Geteuid()),
		Groups:    []uint32{uint32(os.Getegid())},
		MayChown:  caps[0].Effective&(1<<unix.CAP_CHOWN) != 0,
		MaySecure: caps[0].Effective&(1<<unix.CAP_SETFCAP|1<<unix.CAP_SYS_ADMIN) != 0,
		UIDs:      mappedIDs("/proc/self/uid_map"),
		GIDs:      mappedIDs("/proc/self/gid_map"),
	}
	groups, _ := os.Getgroups()
	for _, gid := range groups {
		user.Groups = append(user.Groups, uint32(gid))
	}
	return user
}

// mappedIDs reads one of a user namespace's maps. Without /proc, it takes every number to exist.
func mappedIDs(path string) (ids meta.IDRanges) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var inside meta.IDRange
		var outside uint32
		if _, err := fmt.Sscan(line, &inside.First, &outside, &inside.Count); err == nil {
			ids = append(ids, inside)
		}
	}
	return ids
}

// CPUTime returns the processor time that this process has used.
func CPUTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // cannot fail
	return time.Duration(used.Nano())
}

// KernelID is equal in processes whose device numbers mean the same, and 0 if that cannot be told.
func KernelID() uint64 {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return 0
	}
	return xxh3.Hash(id)
}
