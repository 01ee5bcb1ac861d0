package fsx

import "golang.org/x/sys/unix"

// firstTableSize is how many descriptors a process has room for at first. The kernel doubles that as needed,
// and each time, every thread that opens a file waits some milliseconds until no processor can be using the old table.
const firstTableSize = 64

// growTableAhead makes one large step of many small ones, once fd shows that the first is near.
// A run that needs few descriptors never waits at all.
func growTableAhead(fd int) {
	if fd < firstTableSize-4 || fd >= firstTableSize {
		return
	}
	for _, size := range [...]int{4096, 1024} { // the limit on open files may rule out the first
		if far, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, size/2); err == nil { // any from there on needs that size
			Close(far)
			return
		}
	}
}
