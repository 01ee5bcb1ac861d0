// Package stage makes entries where nobody can see them, and then gives them their names.
package stage

import (
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Stager makes a run's temporary entries. While one exists, its run holds
// a read lock on byte OWNER of the directory that it is in. That lock is taken
// before the entry is made, serves for entries that cannot be opened, and dies
// with the process: if it is free, the owner is provably gone.
type Stager struct {
	Disk disk.Disk

	clones      bool
	owner       int64
	last        atomic.Uint64
	linksByProc atomic.Bool // the kernel will not link a descriptor itself
}

// New returns one for any number of goroutines. With clones, a copy may be a reflink.
func New(on disk.Disk, clones bool) *Stager {
	return &Stager{Disk: on, clones: clones, owner: rand.Int64N(1 << 62)}
}

// Name returns an unused name in dir, which must stay open for as long as the entry exists.
func (s *Stager) Name(dir int) fsx.Ref { return s.next(dir, false) }

// DirectoryName is Name for a directory that is staged as a whole.
func (s *Stager) DirectoryName(dir int) fsx.Ref { return s.next(dir, true) }

func (s *Stager) next(dir int, staged bool) fsx.Ref {
	// Where this fails, so does the test for it, and nothing is cleaned up.
	fsx.MarkByte(dir, s.owner)
	return fsx.At(dir, fsx.TempName{Owner: s.owner, Serial: s.last.Add(1), Staged: staged}.String())
}

// IsAbandoned reports whether a temporary entry's run has ended.
func (s *Stager) IsAbandoned(at fsx.Ref, st *unix.Stat_t) bool {
	name, _ := fsx.ParseTempName(at.Name)
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: name.Owner, Len: 1}
	if name.Owner == s.owner || unix.FcntlFlock(uintptr(at.FD), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK {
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

// Sweep removes the files that killed runs have left in a directory beside the tree.
func (s *Stager) Sweep(dir int) {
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
		if st, err := at.Stat(); err == nil && s.IsAbandoned(at, &st) {
			_ = s.Disk.Remove(at, false) // which leaves a directory
		}
	}
}

// Aside lets create build an entry under a temporary name in dir, for publish to rename. Only
// a rename can replace an entry without a gap.
func (s *Stager) Aside(dir int, create, publish func(temp fsx.Ref) error) error {
	if s.Disk.Pretends() { // which spares each file a name and a lock
		return publish(fsx.Ref{})
	}
	temp := s.Name(dir)
	// Also after success: a rename between two names of one inode does nothing.
	defer func() { _ = s.Disk.Remove(temp, false) }()
	if err := create(temp); err != nil {
		return err
	}
	return publish(temp)
}

// replace is Aside for a name that is no entry of the tree.
func (s *Stager) replace(at fsx.Ref, create func(temp fsx.Ref) error) error {
	if fsx.FD(at.FD).IsAppendOnly() { // the temporary name would stay for good
		return unix.EPERM
	}
	return s.Aside(at.FD, create, func(temp fsx.Ref) error { return s.Disk.Rename(temp, at, true) })
}

// MakePlace is mkdir -p, with a mode for the last directory alone. It follows no
// symlink, since the names were missing when the place was checked.
func (s *Stager) MakePlace(place *operand.Place, mode uint32, flusher *flush.Flusher) (dir int, made bool, err error) {
	dir, err = fsx.Open(place.Base, ".", unix.O_PATH, 0, false)
	for i, name := range place.Missing {
		if err != nil {
			break
		}
		parent, stepMode := dir, uint32(0o777)
		if i == len(place.Missing)-1 {
			stepMode = mode
		}
		err = s.Disk.MakeDir(fsx.At(parent, name), stepMode)
		if made = err == nil; made {
			err = flusher.NewNames(parent)
		}
		if err == nil || err == unix.EEXIST {
			dir, err = fsx.Open(parent, name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
		}
		fsx.Close(parent)
	}
	return dir, made, err
}
