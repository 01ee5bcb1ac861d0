package fsx

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ThreadLimit returns how many threads this process may have in all, or enough
// if it may have that many. The limits are RLIMIT_NPROC and each cgroup's
// pids.max, less what other processes use. One that cannot be read is ignored.
func ThreadLimit(enough int) int { return min(userThreadLimit(enough), cgroupThreadLimit(enough)) }

// OwnThreads returns how many threads this process has, or 0 without /proc.
func OwnThreads() int {
	var st unix.Stat_t
	if unix.Stat("/proc/self/task", &st) != nil {
		return 0
	}
	return int(st.Nlink) - 2 // each thread is a subdirectory
}

func userThreadLimit(enough int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil || limit.Cur > 1<<30 {
		return enough
	}
	// Counting one user's threads is slow, and needless if everyone's would fit.
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil && int(limit.Cur)-int(machine.Procs) >= enough || isMachineRoot() {
		return enough
	}
	return min(enough, int(limit.Cur)-threadsOfOtherProcesses())
}

// isMachineRoot reports whether RLIMIT_NPROC is waived. For the root of a user
// namespace it is not.
func isMachineRoot() bool {
	return os.Getuid() == 0 && strings.HasPrefix(strings.Join(strings.Fields(readText("/proc/self/uid_map")), " "), "0 0 ")
}

// threadsOfOtherProcesses counts those of this user, by real user id as the kernel does.
func threadsOfOtherProcesses() (total int) {
	processes, _ := os.ReadDir("/proc")
	user := "\nUid:\t" + strconv.Itoa(os.Getuid()) + "\t"
	self, _ := os.Readlink("/proc/self")
	for _, process := range processes {
		if _, err := strconv.Atoi(process.Name()); err != nil || process.Name() == self {
			continue
		}
		if status := readText("/proc/" + process.Name() + "/status"); strings.Contains(status, user) {
			_, rest, _ := strings.Cut(status, "\nThreads:\t")
			count, _, _ := strings.Cut(rest, "\n")
			threads, _ := strconv.Atoi(count)
			total += threads
		}
	}
	return total
}

func cgroupThreadLimit(enough int) int {
	for _, dir := range pidsCgroups(readText("/proc/self/cgroup")) {
		most, err := strconv.Atoi(readText(dir + "/pids.max"))
		if err != nil { // it reads "max", or is not there
			continue
		}
		// In this order, a thread that starts meanwhile makes the result too low and not too high.
		own := OwnThreads()
		used, _ := strconv.Atoi(readText(dir + "/pids.current"))
		enough = min(enough, most-used+own)
	}
	return enough
}

// pidsCgroups turns /proc/self/cgroup into the directories that may hold a
// pids.max: the process's own group, and each one above it.
func pidsCgroups(membership string) (dirs []string) {
	var mount, group string
	for line := range strings.SplitSeq(membership, "\n") {
		switch fields := strings.SplitN(line, ":", 3); {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), "pids"): // version 1
			mount, group = "/sys/fs/cgroup/"+fields[1], fields[2]
		case fields[1] == "" && mount == "":
			mount, group = "/sys/fs/cgroup", fields[2]
		}
	}
	if mount == "" {
		return nil
	}
	for group = filepath.Join("/", group); group != "/"; group = filepath.Dir(group) {
		dirs = append(dirs, mount+group)
	}
	return append(dirs, mount) // in a container, this is the container's group
}

// readText returns a small file of the kernel's, or nothing if it cannot be read.
// os.ReadFile would spend six more calls on offering it to Go's poller.
func readText(path string) string {
	fd, err := Open(unix.AT_FDCWD, path, unix.O_RDONLY, 0, true)
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	data, _ := io.ReadAll(file)
	return strings.TrimSpace(string(data))
}
