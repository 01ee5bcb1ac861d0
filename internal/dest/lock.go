package dest

import (
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/problem"
)

// A run's client may be gone without its knowing, and the user may be trying again
// already. So such a run says that it would give way, and the next one knocks and waits.
// Both are read locks on a byte of the root, past those of any temporary's owner.
const (
	givesWayByte = 1<<62 + iota
	knockByte
)

// GiveWayAfter is how long a client must have been silent for its run to give way.
const GiveWayAfter = 3 * time.Second

func (t *Tree) lock() error {
	const patience, pause = GiveWayAfter + 2*time.Second, 20 * time.Millisecond
	defer markByte(t.rootFD, knockByte, unix.F_UNLCK)
	for start := time.Now(); ; time.Sleep(pause) {
		mayGiveWay := isMarked(t.rootFD, givesWayByte)
		// Any other error means a filesystem without locks.
		if fsx.Retry(func() error { return unix.Flock(t.rootFD, unix.LOCK_EX|unix.LOCK_NB) }) != unix.EWOULDBLOCK {
			return nil
		}
		if !mayGiveWay || time.Since(start) > patience || t.log.Stopped() {
			return problem.At(problem.Locked, t.places.Root.Path)
		}
		markByte(t.rootFD, knockByte, unix.F_RDLCK)
	}
}

// OfferToGiveWay makes other runs knock at a locked root. The offer ends with the lock.
func OfferToGiveWay(root int) { markByte(root, givesWayByte, unix.F_RDLCK) }

// IsKnockedAt reports whether another run is waiting for the root.
func IsKnockedAt(root int) bool { return isMarked(root, knockByte) }

func markByte(dir int, at int64, kind int16) {
	_ = unix.FcntlFlock(uintptr(dir), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: at, Len: 1})
}

func isMarked(dir int, at int64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	return unix.FcntlFlock(uintptr(dir), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
