package fsx

import (
	"os"

	"golang.org/x/sys/unix"
)

// MapMemory returns zeroed memory outside Go's heap. It is aligned to a page,
// as O_DIRECT needs, and is never moved or freed while the kernel uses it.
// The caller frees it with unix.Munmap.
func MapMemory(size int) ([]byte, error) {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return mem, os.NewSyscallError("mmap", err)
}
