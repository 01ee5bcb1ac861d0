package fsx

import (
	"fmt"
	"os"
)

// BytesRead is how much this process has read by plain calls, or 0 if the kernel does not say.
func BytesRead() (bytes int64) {
	counts, _ := os.ReadFile("/proc/self/io")
	_, _ = fmt.Sscanf(string(counts), "rchar: %d", &bytes)
	return bytes
}
