package fsx

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// IsCached reports whether the byte at offset can be read without waiting for
// a disk or a server. Where nothing tells, the answer is yes.
func IsCached(fd int, offset int64) bool {
	var b [1]byte
	_, err := unix.Preadv2(fd, [][]byte{b[:]}, offset, unix.RWF_NOWAIT)
	if err == unix.EOPNOTSUPP { // NFS, SMB, FAT and overlayfs
		return isResident(fd, offset)
	}
	return err != unix.EAGAIN
}

// IsSurelyCached is IsCached for a choice that is worth two more calls. The look of IsCached
// starts a read, which a quick drive may finish in time for a yes.
func IsSurelyCached(fd int, offset int64) bool { return isResident(fd, offset) && IsCached(fd, offset) }

// isResident maps the page without touching it. The kernel says yes to anyone
// who neither owns the file nor may write it.
func isResident(fd int, offset int64) bool {
	size := os.Getpagesize()
	page, err := unix.Mmap(fd, offset-offset%int64(size), size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return true
	}
	var state byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), uintptr(size), uintptr(unsafe.Pointer(&state)))
	_ = unix.Munmap(page)
	return errno != 0 || state&1 != 0
}
