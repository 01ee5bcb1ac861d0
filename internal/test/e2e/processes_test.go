package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

// livingProcesses returns those that match. One lives, and may hold files, until its last thread has ended.
func livingProcesses(match func(pid int) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !match(pid) {
			continue
		}
		data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if status := string(data); err == nil && (!strings.Contains(status, "State:\tZ") || !strings.Contains(status, "Threads:\t1\n")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// processes returns the command's own, and those that it started.
func (r *running) processes() []int {
	return livingProcesses(func(pid int) bool {
		group, err := unix.Getpgid(pid)
		return err == nil && group == r.Process.Pid
	})
}

func (r *running) awaitNoProcess() {
	r.t.Helper()
	await(r.t, "all that the command started to end", func() bool { return len(r.processes()) == 0 })
}

// kill leaves neither end of a sync a chance to clean up.
func (r *running) kill() {
	r.t.Helper()
	testenv.Check(r.t, syscall.Kill(-r.Process.Pid, syscall.SIGKILL))
}

// awaitCopying waits until a file has been staged.
func (r *running) awaitCopying() {
	r.t.Helper()
	await(r.t, "a copy to start", func() bool { return isCopying(r.processes()) })
}

func isCopying(pids []int) bool {
	for _, pid := range pids {
		fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, fd := range fds {
			target, _ := os.Readlink(fd)
			isForIndex := strings.Contains(target, "/.ringsync-snapshots/")
			if !isForIndex && (strings.HasSuffix(target, ".tmp") || fsx.IsUnfinishedName(filepath.Base(target)) || strings.HasSuffix(target, " (deleted)")) {
				return true
			}
		}
	}
	return false
}

// whilePaused keeps a run from ending before a test has acted.
func (r *running) whilePaused(act func()) {
	testenv.Check(r.t, syscall.Kill(-r.Process.Pid, syscall.SIGSTOP))
	await(r.t, "the run to stop", func() bool { return !slices.ContainsFunc(r.processes(), isAwake) })
	act()
	testenv.Check(r.t, syscall.Kill(-r.Process.Pid, syscall.SIGCONT))
}

// isAwake reports a process with a thread that a stop has yet to reach.
func isAwake(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		status, _ := os.ReadFile(path) // a thread may have ended
		return strings.Contains(string(status), "State:\tR") || strings.Contains(string(status), "State:\tS")
	})
}
