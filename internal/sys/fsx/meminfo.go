package fsx

import (
	"fmt"
	"os"
	"strings"
)

// Dirty returns how many bytes in this machine's cache have yet to reach any device, or 0 if that is not known.
func Dirty() (bytes int64) {
	memory, _ := os.ReadFile("/proc/meminfo")
	for _, label := range []string{"\nDirty:", "\nWriteback:"} {
		var kibibytes int64
		_, rest, _ := strings.Cut(string(memory), label)
		_, _ = fmt.Sscan(rest, &kibibytes)
		bytes += kibibytes << 10
	}
	return bytes
}
