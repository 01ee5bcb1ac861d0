package dest

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// temporaries names a run's temporary entries. While one exists, its run holds
// a read lock on byte OWNER of the directory that it is in. That lock is taken
// before the entry is made, serves for entries that cannot be opened, and dies
// with the process: if it is free, the owner is provably gone.
type temporaries struct {
	owner int64
	last  atomic.Uint64
}

func (t *temporaries) begin() { t.owner = rand.Int64N(1 << 62) }

// name returns an unused name in dir, which must stay open for as long as the entry exists.
func (t *temporaries) name(dir int) fsx.Ref { return t.next(dir, false) }

// directoryName is name for a directory that is staged as a whole.
func (t *temporaries) directoryName(dir int) fsx.Ref { return t.next(dir, true) }

func (t *temporaries) next(dir int, staged bool) fsx.Ref {
	// Where this fails, so does the test for it, and nothing is cleaned up.
	fsx.MarkByte(dir, t.owner)
	return fsx.At(dir, fsx.TempName{Owner: t.owner, Serial: t.last.Add(1), Staged: staged}.String())
}

// isAbandoned reports whether a temporary entry's run has ended.
func (t *temporaries) isAbandoned(at fsx.Ref, st *unix.Stat_t) bool {
	name, _ := fsx.ParseTempName(at.Name)
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: name.Owner, Len: 1}
	if name.Owner == t.owner || unix.FcntlFlock(uintptr(at.FD), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK {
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

// leftover is what became of an entry that has a temporary name.
type leftover int

const (
	removed   leftover = iota
	inUse              // or it could not be removed
	lookalike          // no run owns it, but it is not as a run would leave it, or this run needs it
)

// clearLeftover removes a temporary entry of the open directory if its run has ended.
func (w *Writer) clearLeftover(d *Dir, name string) leftover {
	parsed, _ := fsx.ParseTempName(name)
	at := fsx.At(d.fd, name)
	st, err := at.Stat()
	switch {
	case err == unix.ENOENT:
		return removed
	case err != nil || !d.tree.temps.isAbandoned(at, &st):
		return inUse
	case d.tree.protectsAtOrBelow(d, name):
		return lookalike
	case fsx.IsDir(&st) && (!parsed.Staged || wasGivenTimes(&st)) && !isScratchDirectory(at):
		return lookalike
	case d.tree.cfg.DryRun:
		return removed
	}
	d.touch()
	switch {
	case !fsx.IsDir(&st):
		err = at.Unlink(false)
	case parsed.Staged:
		err = w.clearStagedLeftover(d, at)
	default:
		err = removeScratchDirectory(at)
	}
	if err != nil {
		return inUse
	}
	return removed
}

// wasGivenTimes tells the finished copy of a directory from one in which only entries have been made.
func wasGivenTimes(st *unix.Stat_t) bool { return st.Mtim != st.Ctim }

func (t *Tree) protectsAtOrBelow(d *Dir, name string) bool {
	return slices.ContainsFunc(t.cfg.Protected, func(s PathSet) bool { return s.HasAtOrBelow(d.PathOf(name)) })
}

// sweep removes the files that killed runs have left in a directory beside the tree.
func (t *temporaries) sweep(dir int) {
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return
	}
	defer fsx.Close(fd)
	for name, err := range fsx.Names(fd, ".", false) {
		if err != nil || !fsx.IsTempName(name) {
			continue
		}
		at := fsx.At(fd, name)
		if st, err := at.Stat(); err == nil && t.isAbandoned(at, &st) {
			_ = at.Unlink(false) // which leaves a directory
		}
	}
}

// isScratchDirectory reports what tryNames makes: a directory of empty files.
func isScratchDirectory(at fsx.Ref) bool {
	for name, err := range fsx.Names(at.FD, at.Name, false) {
		if err != nil {
			return false
		}
		if st, err := fsx.At(at.FD, at.Name+"/"+name).Stat(); err != nil || !fsx.IsRegular(&st) || st.Size > 0 {
			return false
		}
	}
	return true
}

func removeScratchDirectory(at fsx.Ref) error {
	dir, err := fsx.Open(at.FD, at.Name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return err
	}
	defer fsx.Close(dir)
	for name, err := range fsx.Names(dir, ".", false) {
		if err != nil {
			return err
		}
		_ = fsx.At(dir, name).Unlink(false) // the rmdir reports it
	}
	return at.Unlink(true)
}
