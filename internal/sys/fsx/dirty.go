package fsx

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// WrittenTo returns how many bytes a block device has written so far. It is 0 without /sys, and for a filesystem that names no such device.
func WrittenTo(device uint64) int64 {
	const sectorsWritten, sector = 6, 512
	counts := strings.Fields(readText(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(device), unix.Minor(device))))
	if len(counts) <= sectorsWritten {
		return 0
	}
	sectors, _ := strconv.ParseInt(counts[sectorsWritten], 10, 64)
	return sectors * sector
}

// StartWriting sends a file's dirty pages on their way. The fsync that follows reports any error.
func StartWriting(fd int) { _ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }

// ForgetPages drops a file's clean pages from the cache, as far as the kernel will.
func ForgetPages(fd int) { _ = unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) }
