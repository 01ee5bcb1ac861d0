package dest

import (
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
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

const knockPause = 20 * time.Millisecond

func (t *Tree) lock() error {
	if t.tryLock() {
		return nil
	}
	Knock(t.rootFD, t.log.Stopped)
	time.Sleep(knockPause) // the offer ends a moment before the lock
	if !t.tryLock() {
		return problem.At(problem.Locked, t.places.Root.Path)
	}
	return nil
}

// Knock waits a little for a run that has offered to give way, if there is one.
func Knock(root int, stopped func() bool) {
	const patience = GiveWayAfter + 2*time.Second
	fsx.MarkByte(root, knockByte)
	defer fsx.UnmarkByte(root, knockByte)
	for start := time.Now(); fsx.IsByteMarked(root, givesWayByte) && time.Since(start) < patience && !stopped(); {
		time.Sleep(knockPause)
	}
}

// tryLock takes any other error for a filesystem without locks.
func (t *Tree) tryLock() bool {
	return fsx.Retry(func() error { return unix.Flock(t.rootFD, unix.LOCK_EX|unix.LOCK_NB) }) != unix.EWOULDBLOCK
}

// OfferToGiveWay makes other runs knock at a locked root. The offer ends with the lock.
func OfferToGiveWay(root int) { fsx.MarkByte(root, givesWayByte) }

// IsKnockedAt reports whether another run is waiting for the root.
func IsKnockedAt(root int) bool { return fsx.IsByteMarked(root, knockByte) }
