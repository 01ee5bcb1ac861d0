package fsx

import "golang.org/x/sys/unix"

// A read lock on one byte of a directory is a sign to other processes of the same kernel.
// It changes nothing on the disk, keeps nobody out, and goes with the open directory.

// MarkByte sets such a sign. Where that fails, so does IsByteMarked.
func MarkByte(dir int, at int64) { lockByte(dir, at, unix.F_RDLCK) }

// UnmarkByte takes it back.
func UnmarkByte(dir int, at int64) { lockByte(dir, at, unix.F_UNLCK) }

func lockByte(dir int, at int64, kind int16) {
	_ = unix.FcntlFlock(uintptr(dir), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: at, Len: 1})
}

// IsByteMarked reports a sign that was set through another opening of the directory.
func IsByteMarked(dir int, at int64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	return unix.FcntlFlock(uintptr(dir), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
