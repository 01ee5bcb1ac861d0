package ring

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Explain gives the likely reason why making or using a ring failed with err.
func Explain(err error) string {
	switch {
	case errors.Is(err, unix.ENOSYS):
		return "this kernel has no usable io_uring, or a container's seccomp filter hides it"
	case errors.Is(err, unix.ENOMEM):
		return "the limit on locked memory (ulimit -l) leaves no room for a ring"
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		setting, _ := os.ReadFile("/proc/sys/kernel/io_uring_disabled") // absent before Linux 6.6
		if value := strings.TrimSpace(string(setting)); value == "1" || value == "2" {
			return "the sysctl kernel.io_uring_disabled is " + value
		}
		return "a seccomp filter or security policy denies io_uring, as Docker does by default"
	}
	return "the kernel refused the ring"
}
