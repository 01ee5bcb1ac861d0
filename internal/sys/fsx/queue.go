package fsx

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// PollLimit returns the most bytes that one polled request to a block device
// may move, or 0 if the device cannot be polled. device is an st_dev.
//
// A larger request would have to be split. The kernel does not split polled
// requests, and Linux 6.1 retries them for ever instead.
func PollLimit(device uint64) int {
	return pollLimit(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(device), unix.Minor(device)))
}

// pollLimit joins paths by hand, because dir is a symlink and ".." must follow it.
func pollLimit(dir string) int {
	if _, err := os.Stat(dir + "/partition"); err == nil {
		dir += "/.."
	}
	setting := func(name string) int {
		text, _ := os.ReadFile(dir + "/queue/" + name)
		n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return n
	}
	if setting("io_poll") == 0 {
		return 0
	}
	// At worst, each page of a buffer is a segment of its own.
	limit := min(setting("max_sectors_kb")<<10, setting("max_segments")*os.Getpagesize())
	if setting("chunk_sectors") != 0 { // any longer request might cross one of the device's own boundaries
		limit = min(limit, os.Getpagesize())
	}
	lower, _ := os.ReadDir(dir + "/slaves")
	for _, device := range lower {
		limit = min(limit, pollLimit(dir+"/slaves/"+device.Name()))
	}
	return limit
}
