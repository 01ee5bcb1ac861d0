package fsx

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// DirtyBytes returns how much this machine has yet to write to all its devices, or 0 without /proc.
func DirtyBytes() int64 {
	_, rest, _ := strings.Cut(readText("/proc/meminfo"), "\nDirty:")
	count, _, _ := strings.Cut(rest, "kB")
	kib, _ := strconv.ParseInt(strings.TrimSpace(count), 10, 64)
	return kib << 10
}

// StartWriting sends a file's dirty pages on their way. The fsync that follows reports any error.
func StartWriting(fd int) { _ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }

// ForgetPages drops a file's clean pages from the cache, as far as the kernel will.
func ForgetPages(fd int) { _ = unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) }
