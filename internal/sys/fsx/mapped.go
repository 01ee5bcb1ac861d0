package fsx

import "golang.org/x/sys/unix"

// HasCtime is false for the kinds on which a change may leave the ctime alone, or on which it is made up.
func (f Filesystem) HasCtime() bool {
	return f != 0 && f != unix.MSDOS_SUPER_MAGIC && f != unix.EXFAT_SUPER_MAGIC && !f.IsFUSE() && !f.IsSMB() && !f.IsKernelView()
}

// IsOpenForWriting reports whether any program has the file open or mapped for writing. The kernel tells only by
// refusing a lease, and only to the owner and to root. One that is granted is given back at once.
func IsOpenForWriting(fd int) (is, known bool) {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return err == unix.EAGAIN, err == nil || err == unix.EAGAIN
}

// WriteBack writes out a file's dirty pages, and waits for that. The next write through a mapping then dates the file.
func WriteBack(fd int, kind Filesystem) {
	if kind.IsNative() {
		_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE|unix.SYNC_FILE_RANGE_WAIT_AFTER)
	} else {
		_ = unix.Fdatasync(fd) // which reaches the file below an overlay
	}
}
