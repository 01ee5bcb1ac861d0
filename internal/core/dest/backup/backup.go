// Package backup keeps what a run overwrites or deletes: in another tree, at the
// same relative paths, or else beside the original with a suffix.
package backup

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Store is made on the disk when the first entry needs it. Any goroutine may use it.
type Store struct {
	// Place is nil if backups stay in the destination itself.
	Place *operand.Place
	// Path is for messages.
	Path, Suffix string
	// KeepsEarlier gives an earlier backup another name, instead of replacing it.
	KeepsEarlier bool

	Stager  *stage.Stager
	Flusher *flush.Flusher
	Volumes *volume.Set

	mu      sync.Mutex
	subdirs *fsx.Subdirs // nil until it is open
	volume  *volume.Volume
	mayFold bool
	swept   map[string]bool // the paths of directories

	renaming sync.Mutex          // held while an earlier backup is set aside
	saving   sync.Mutex          // held where names may fold
	saved    map[string][]string // the real paths of this run's backups there, by plan.FoldKey
}

// Dir is a directory of the destination.
type Dir interface {
	Path() string
	// Ancestor returns the metadata that was found so many levels up, or at the root if that is nearer.
	Ancestor(levels int) meta.Meta
}

// Original is an entry that is not a directory.
type Original struct {
	Dir    Dir
	Volume *volume.Volume
	At     fsx.Ref
	Stat   meta.Stat
}

// Fate is what is about to happen to an original.
type Fate int

// The fates.
const (
	Replaced    Fate = iota // it keeps its name meanwhile, so that the name is never empty
	Removed                 // so it can be renamed
	Overwritten             // so a link would not do
)

// Close may be called on nil.
func (s *Store) Close() {
	if s != nil && s.subdirs != nil {
		s.subdirs.Close()
		fsx.Close(s.subdirs.Root)
	}
}

// Wants reports whether an entry gets a backup. A backup beside its original gets none when it goes. s may be nil.
func (s *Store) Wants(name string, fate Fate) bool {
	return s != nil && (fate != Removed || s.Place != nil || !strings.HasSuffix(name, s.Suffix))
}

// Save makes the backup.
func (s *Store) Save(ctx context.Context, o Original, fate Fate) (err error) {
	if s.Stager.Disk.Pretends() { // which spares each file the search for its directory
		return nil
	}
	to, v := fsx.At(o.At.FD, o.At.Name+s.Suffix), o.Volume
	if s.Place != nil {
		path := o.Dir.Path()
		if to.FD, err = s.openDirectory(o.Dir, path, 0); err != nil {
			return s.failed(err)
		}
		defer fsx.Close(to.FD)
		s.sweepOnce(path, to.FD)
		if v = s.volume; s.mayFold {
			s.saving.Lock()
			defer s.saving.Unlock()
			err = s.claim(filepath.Join(s.Place.Real, path, to.Name))
		}
	}
	if err == nil {
		err = s.setAside(to, func(earlier *meta.Stat) bool { return earlier.ID == o.Stat.ID && fate != Overwritten })
	}
	if err == nil {
		err = s.put(ctx, o, fate, to, v)
	}
	return s.failed(err)
}

func (s *Store) sweepOnce(path string, dir int) {
	s.mu.Lock()
	done := s.swept[path]
	s.swept[path] = true
	s.mu.Unlock()
	if !done {
		s.Stager.Sweep(dir)
	}
}

func (s *Store) failed(err error) error {
	if disk.UnlessDry(err) == nil {
		return nil
	}
	return &problem.Problem{Code: problem.BackupFailed, Path: s.Path, Err: err}
}

// claim refuses to replace a backup that this run has made under another spelling.
func (s *Store) claim(path string) error {
	key := plan.FoldKey(path)
	if slices.ContainsFunc(s.saved[key], func(other string) bool { return other != path && operand.AreSpellings(other, path) }) {
		return problem.NameClash
	}
	s.saved[key] = append(s.saved[key], path)
	return nil
}

func (s *Store) put(ctx context.Context, o Original, fate Fate, to fsx.Ref, v *volume.Volume) (err error) {
	flushes := s.Flusher.Covers(v)
	if flushes && fate != Overwritten { // which keeps a backup and the loss of its original in order
		v.GoWhole()
	}
	switch {
	case fate == Removed && s.Stager.Disk.Rename(o.At, to, true) == nil,
		fate != Overwritten && s.Stager.LinkOver(o.At, to) == nil:
		flushes = flushes && !v.CanGoWhole()
	case o.Stat.IsFile(): // flushed, since the only other copy is about to go
		err = s.Stager.DuplicateFile(ctx, o.At, to, v, true, nil)
	default:
		err = s.Stager.DuplicateSpecial(o.At, &o.Stat, to)
	}
	if err != nil || !flushes && fate != Overwritten {
		return err
	}
	return flush.Directory(to.FD)
}

// SaveDirectory keeps a directory that is about to go, empty as it is by now. s may be nil.
func (s *Store) SaveDirectory(d Dir) error {
	if s == nil || s.Place == nil {
		return nil
	}
	dir, err := s.openDirectory(d, d.Path(), 0)
	if err == nil {
		fsx.Close(dir)
	}
	return s.failed(err)
}

// openDirectory returns the counterpart of path, which is so many levels above d. A new one gets the
// owner and rights of the one it stands for, so that backups are no easier to reach than the originals.
func (s *Store) openDirectory(d Dir, path string, levels int) (int, error) {
	if err := s.openRoot(d); err != nil {
		return -1, err
	}
	fd, err := s.subdirs.Open(path, unix.O_RDONLY)
	isTaken := s.KeepsEarlier && (err == unix.ENOTDIR || err == unix.ELOOP)
	if err != unix.ENOENT && !isTaken || path == "." {
		return fd, err
	}
	above, name := operand.Split(path)
	parent, err := s.openDirectory(d, above, levels+1)
	if err != nil {
		return -1, err
	}
	defer fsx.Close(parent)
	if err := s.setAside(fsx.At(parent, name), (*meta.Stat).IsDir); err != nil {
		return -1, err
	}
	if err = s.Stager.Disk.MakeDir(fsx.At(parent, name), 0o700); err == nil {
		want := d.Ancestor(levels)
		want.Mode |= 0o700
		err = s.Stager.CopyMetadata(fsx.At(parent, name), want)
	}
	if err == nil && s.Flusher.Covers(s.volume) {
		err = flush.Directory(parent)
	}
	if err != nil && err != unix.EEXIST {
		return -1, err
	}
	return fsx.Open(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
}

func (s *Store) openRoot(d Dir) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subdirs != nil {
		return nil
	}
	fd, _, err := s.Stager.MakePlace(s.Place, d.Ancestor(math.MaxInt).Mode&0o755|0o700, s.Flusher)
	if err != nil {
		return err
	}
	st, err := fsx.FD(fd).Stat()
	if err == nil { // so that the run's last flush covers it
		s.volume, err = s.Volumes.Of(fd, st.Dev, s.Flusher.On)
	}
	if err != nil {
		fsx.Close(fd)
		return err
	}
	s.subdirs, s.mayFold = &fsx.Subdirs{Root: fd}, volume.MayFold(fd)
	s.swept, s.saved = map[string]bool{}, map[string][]string{}
	return nil
}
