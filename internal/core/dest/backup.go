package dest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// backups is the tree that receives what a run overwrites or deletes, at the
// same relative paths. It is made when the first entry needs it.
type backups struct {
	inPlace bool // it is the destination itself

	mu      sync.Mutex
	subdirs *fsx.Subdirs // nil until it is open
	fs      *filesystem
	mayFold bool

	saving sync.Mutex          // held where names may fold
	saved  map[string][]string // the real paths of this run's backups there, by plan.FoldKey
}

func (t *Tree) openBackups() {
	place := t.places.Backups.Place
	if place == nil && t.cfg.BackupSuffix == "" {
		return
	}
	t.backups = &backups{inPlace: place == nil}
	if place != nil && place.Exists() && !t.cfg.DryRun {
		t.temps.sweep(place.Base)
	}
}

func (b *backups) close() {
	if b != nil && b.subdirs != nil {
		b.subdirs.Close()
		fsx.Close(b.subdirs.Root)
	}
}

func (t *Tree) backupFailed(err error) error {
	if err == nil {
		return nil
	}
	return &problem.Problem{Code: problem.BackupFailed, Path: cmp.Or(t.places.Backups.Path, t.places.Root.Path), Err: err}
}

// StaysAsBackup reports an entry that Remove only renames. A backup gets no backup.
func (w *Writer) StaysAsBackup(name string) bool {
	return !w.tree.cfg.DryRun && w.tree.isRenamedInPlace(name)
}

func (t *Tree) isRenamedInPlace(name string) bool {
	return t.backups != nil && t.backups.inPlace && !strings.HasSuffix(name, t.cfg.BackupSuffix)
}

// backUp saves the entry at old, which is not a directory. Unless it is
// leaving, it keeps its name meanwhile, so that the name is never empty.
func (w *Writer) backUp(d *Dir, old fsx.Ref, st *meta.Stat, leaving bool) error {
	t := w.tree
	// A torn file is of no use, and its backup would replace that of the whole one.
	if t.backups == nil || leaving && t.backups.inPlace && !t.isRenamedInPlace(old.Name) || d.IsTorn(old.Name) {
		return nil
	}
	return w.backUpWith(d, old, st, func(to fsx.Ref, fs *filesystem) error { return t.save(old, st, to, fs, leaving) })
}

func (w *Writer) backUpWith(d *Dir, old fsx.Ref, st *meta.Stat, save func(to fsx.Ref, fs *filesystem) error) error {
	t := w.tree
	if t.backups == nil {
		return nil
	}
	if !t.cfg.DryRun {
		to, fs := fsx.At(old.FD, old.Name+t.cfg.BackupSuffix), d.fs
		if !t.backups.inPlace {
			var err error
			if to.FD, err = t.openBackupDirectory(d); err != nil {
				return t.backupFailed(err)
			}
			defer fsx.Close(to.FD)
			fs = t.backups.fs
			d.sweepOnce.Do(func() { t.temps.sweep(to.FD) })
		}
		if err := t.withoutClash(d, to.Name, func() error { return save(to, fs) }); err != nil {
			return t.backupFailed(err)
		}
	}
	t.log.Act(event.Action{Verb: event.Backup, Type: st.Type()}, d, old.Name)
	return nil
}

// withoutClash calls save, unless it would replace a backup that this run has made under another spelling.
func (t *Tree) withoutClash(d *Dir, name string, save func() error) error {
	b := t.backups
	if !b.mayFold {
		return save()
	}
	b.saving.Lock()
	defer b.saving.Unlock()
	path := filepath.Join(t.places.Backups.Place.Real, d.PathOf(name))
	key := plan.FoldKey(path)
	if slices.ContainsFunc(b.saved[key], func(other string) bool { return other != path && operand.AreSpellings(other, path) }) {
		return problem.NameClash
	}
	b.saved[key] = append(b.saved[key], path)
	return save()
}

func (t *Tree) save(old fsx.Ref, st *meta.Stat, to fsx.Ref, fs *filesystem, leaving bool) (err error) {
	switch {
	case leaving && old.RenameTo(to, true) == nil, t.linkOver(to, old.LinkTo) == nil:
		return nil
	case st.IsFile(): // flushed, since the only other copy is about to go
		err = t.duplicateFile(old, to, fs, true, func(fsx.Ref) error { return nil })
	default:
		err = t.duplicateSpecial(old, st, to)
	}
	if err != nil || !t.cfg.Flush {
		return err
	}
	return flushDirectory(to.FD)
}

// backUpDirectory keeps a directory that is about to go, empty as it is by now.
func (w *Writer) backUpDirectory(d *Dir) error {
	t := w.tree
	if t.backups == nil || t.backups.inPlace {
		return nil
	}
	dir, err := t.openBackupDirectory(d)
	if err == nil {
		fsx.Close(dir)
	}
	return t.backupFailed(err)
}

// openBackupDirectory returns the counterpart of d, making it if need be.
func (t *Tree) openBackupDirectory(d *Dir) (int, error) {
	subdirs, err := t.openBackupRoot()
	if err != nil {
		return -1, err
	}
	var missing []*Dir
	fd, err := subdirs.Open(d.Path(), unix.O_RDONLY)
	for ; err == unix.ENOENT && d.parent != nil; fd, err = subdirs.Open(d.Path(), unix.O_RDONLY) {
		missing, d = append(missing, d), d.parent
	}
	for _, step := range slices.Backward(missing) {
		if err != nil {
			break
		}
		parent := fd
		fd, err = t.makeBackupDirectory(step, fsx.At(parent, step.name))
		fsx.Close(parent)
	}
	return fd, err
}

// makeBackupDirectory gives a new directory the owner and rights of the one it
// stands for, so that backups are no easier to reach than the originals.
func (t *Tree) makeBackupDirectory(original *Dir, at fsx.Ref) (int, error) {
	err := at.Mkdir(0o700)
	if err == nil {
		want := original.found.Meta()
		want.Mode |= 0o700
		err = t.copyMetadata(at, want)
	}
	if err == nil && t.cfg.Flush {
		err = flushDirectory(at.FD)
	}
	if err != nil && err != unix.EEXIST {
		return -1, err
	}
	return fsx.Open(at.FD, at.Name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
}

func (t *Tree) openBackupRoot() (*fsx.Subdirs, error) {
	b := t.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.subdirs != nil {
		return b.subdirs, nil
	}
	fd, _, err := t.makePlace(t.places.Backups.Place, t.root.found.Stat.Mode&0o755|0o700)
	if err != nil {
		return nil, err
	}
	st, err := fsx.FD(fd).Stat()
	if err == nil { // so that the run's last flush covers it
		b.fs, err = t.filesystems.of(fd, st.Dev, t.cfg.Flush)
	}
	if err != nil {
		fsx.Close(fd)
		return nil, err
	}
	b.subdirs, b.mayFold, b.saved = &fsx.Subdirs{Root: fd}, MayFold(fd), map[string][]string{}
	return b.subdirs, nil
}
