package fsx

import (
	"fmt"
	"os"
	"strings"
)

// Dirty returns how many bytes in this machine's cache wait to be written to any device, and how many are on their way.
// What is not known is 0.
func Dirty() (waiting, underWay int64) {
	memory, _ := os.ReadFile("/proc/meminfo")
	bytesOf := func(label string) int64 {
		var kibibytes int64
		_, rest, _ := strings.Cut(string(memory), label)
		_, _ = fmt.Sscan(rest, &kibibytes)
		return kibibytes << 10
	}
	return bytesOf("\nDirty:"), bytesOf("\nWriteback:")
}
