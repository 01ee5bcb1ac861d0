package mirror

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// A temporary entry is named .ringsync-OWNER-N.tmp. While it exists, its run
// holds a read lock on byte OWNER of the directory that it is in. That lock is
// taken before the entry is made, serves for entries that cannot be opened, and
// dies with the process: if it is free, the owner is provably gone.
const (
	tempPrefix  = ".ringsync-"
	tempSuffix  = ".tmp"
	ownerDigits = 16
)

type temporaries struct {
	owner int64
	last  atomic.Uint64
}

func newTemporaries() *temporaries { return &temporaries{owner: rand.Int64N(1 << 62)} }

// name returns an unused name in dir, which must stay open for as long as the entry exists.
func (t *temporaries) name(dir int) fsx.Ref {
	// Where this fails, so does the test for it, and nothing is cleaned up.
	_ = unix.FcntlFlock(uintptr(dir), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: t.owner, Len: 1})
	return fsx.At(dir, fmt.Sprintf("%s%0*x-%d%s", tempPrefix, ownerDigits, t.owner, t.last.Add(1), tempSuffix))
}

func parseTempName(name string) (owner int64, ok bool) {
	name, hasPrefix := strings.CutPrefix(name, tempPrefix)
	name, hasSuffix := strings.CutSuffix(name, tempSuffix)
	if !hasPrefix || !hasSuffix {
		return 0, false
	}
	digits, serial, _ := strings.Cut(name, "-")
	id, ownerErr := strconv.ParseUint(digits, 16, 63)
	_, serialErr := strconv.ParseUint(serial, 10, 64)
	return int64(id), len(digits) == ownerDigits && ownerErr == nil && serialErr == nil
}

// isAbandoned reports whether a temporary entry's run has ended.
func (t *temporaries) isAbandoned(at fsx.Ref, st *unix.Stat_t) bool {
	owner, _ := parseTempName(at.Name)
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: owner, Len: 1}
	if owner == t.owner || unix.FcntlFlock(uintptr(at.FD), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK {
		return false
	}
	if !fsx.IsRegular(st) {
		return true
	}
	// A network filesystem shows other hosts the locks on files only.
	fd, _, err := fsx.OpenContent(at.FD, at.Name, false)
	if err != nil {
		return true
	}
	defer fsx.Close(fd)
	return unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) != unix.EWOULDBLOCK
}

// removeLeftover removes a temporary entry if its run has ended, and reports
// whether it is gone.
func (w *worker) removeLeftover(d *directory, at fsx.Ref) bool {
	st, err := at.Stat()
	if err != nil || !w.temps.isAbandoned(at, &st) {
		return err == unix.ENOENT
	}
	if w.opts.DryRun {
		return true
	}
	d.touch()
	if fsx.IsDir(&st) {
		return removeScratchDirectory(at)
	}
	return at.Unlink(false) == nil
}

// isLookalike reports a directory that only has a temporary's name: no run owns
// it, and it holds more than a run would leave.
func (w *worker) isLookalike(at fsx.Ref) bool {
	st, err := at.Stat()
	return err == nil && fsx.IsDir(&st) && w.temps.isAbandoned(at, &st)
}

// removeScratchDirectory removes only what tryNames makes: empty files.
func removeScratchDirectory(at fsx.Ref) bool {
	dir, err := fsx.Open(at.FD, at.Name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return false
	}
	defer fsx.Close(dir)
	anyName(dir, func(name string) bool {
		st, err := fsx.At(dir, name).Stat()
		return err != nil || !fsx.IsRegular(&st) || st.Size > 0 || fsx.At(dir, name).Unlink(false) != nil
	})
	return at.Unlink(true) == nil
}
