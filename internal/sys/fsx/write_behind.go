package fsx

import (
	"os"

	"golang.org/x/sys/unix"
)

// WriteBehindStep is how much a WriteBehind hands to the disk at a time.
const WriteBehindStep = 8 << 20

// WriteBehind has the disk write a file while the rest is still being copied, so that a
// flush finds little left. It also holds the writer to the disk's pace: no more than
// three steps of the file are unwritten. It makes nothing durable.
type WriteBehind struct {
	FD        int
	unstarted int64    // bytes
	started   [2]int64 // where the last two steps ended, the older first
}

// Wrote is told of each write, in ascending order. It may wait. The kernel reports a
// failed write-back only once, so an error from here must fail the file.
func (w *WriteBehind) Wrote(offset, length int64) error {
	if w.unstarted += length; w.unstarted < WriteBehindStep {
		return nil
	}
	end, oldest := offset+length, w.started[0]
	w.unstarted, w.started = 0, [2]int64{w.started[1], end}
	if err := w.syncUpTo(end, unix.SYNC_FILE_RANGE_WRITE); err != nil || oldest == 0 {
		return err
	}
	return w.syncUpTo(oldest, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
}

func (w *WriteBehind) syncUpTo(end int64, flags int) error {
	err := Retry(func() error { return unix.SyncFileRange(w.FD, 0, end, flags) })
	if err == unix.ENOSYS || err == unix.EPERM { // a sandbox denies the call, and the flush does it all
		return nil
	}
	return os.NewSyscallError("write", err)
}
