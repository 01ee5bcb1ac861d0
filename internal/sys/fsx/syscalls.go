package fsx

import (
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// futimens has no wrapper in x/sys.
func futimens(fd int, times *[2]unix.Timespec) error {
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, uintptr(unsafe.Pointer(times)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// nameBuffer holds one component for the kernel. The two calls that a sync
// makes for every unchanged file use it, because x/sys would allocate.
type nameBuffer [unix.NAME_MAX + 1]byte

func (b *nameBuffer) set(name string) bool {
	copy(b[:], name)
	return len(name) < len(b) && strings.IndexByte(name, 0) < 0
}

func fstatat(dir int, name string, st *unix.Stat_t, flags int) error {
	var path nameBuffer
	if !path.set(name) {
		return unix.Fstatat(dir, name, st, flags)
	}
	_, _, errno := syscall.Syscall6(unix.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(&path)), uintptr(unsafe.Pointer(st)), uintptr(flags), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// haveListxattrat asks once for the call, which came with Linux 6.13.
var haveListxattrat = sync.OnceValue(func() bool {
	_, err := listxattrat(unix.AT_FDCWD, "/", 0, nil)
	return err != unix.ENOSYS && err != unix.EPERM
})

func listxattrat(dir int, name string, flags int, buf []byte) (int, error) {
	var path nameBuffer
	if !path.set(name) {
		return 0, unix.ENOSYS
	}
	n, _, errno := syscall.Syscall6(unix.SYS_LISTXATTRAT, uintptr(dir), uintptr(unsafe.Pointer(&path)), uintptr(flags),
		uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
