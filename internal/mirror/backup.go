package mirror

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/text"
)

// backups is the tree that receives what a run overwrites or deletes, at the
// same relative paths. It is made when the first entry needs it. With no path,
// it is the destination itself.
type backups struct {
	path string
	mu   sync.Mutex
	root int
}

// backupFailed hides the cause's errno, which is not the destination's: a full
// or unsuitable backup directory blocks one change and nothing more.
func (w *worker) backupFailed(err error) error {
	if err == nil {
		return nil
	}
	message := "left as it is, because its backup in " + text.Quote(cmp.Or(w.backups.path, w.pair.DstDir)) + " failed: " + text.Error(err)
	if isAnyOf(err, unix.ENOTDIR, unix.EISDIR, unix.ELOOP) {
		message += "; an earlier backup of another type is in the way, so move it or name a new --backup-dir"
	}
	return errors.New(message)
}

// backUp saves the entry at old, which is not a directory. Unless it is
// leaving, it keeps its name meanwhile, so that the name is never empty.
func (w *worker) backUp(d *directory, old fsx.Ref, st *unix.Stat_t, leaving bool) error {
	if w.backups == nil || leaving && w.backups.path == "" && !w.staysAsBackup(old.Name) {
		return nil
	}
	if !w.opts.DryRun {
		to := fsx.At(old.FD, old.Name+w.opts.BackupSuffix)
		var err error
		if w.backups.path != "" {
			if to.FD, err = w.openBackupDirectory(d); err != nil {
				return w.backupFailed(err)
			}
			defer fsx.Close(to.FD)
		}
		if err := w.save(old, st, to, leaving); err != nil {
			return w.backupFailed(err)
		}
	}
	w.act(Action{Verb: Backup, Type: fsx.Type(st)}, d, old.Name)
	return nil
}

// staysAsBackup reports an entry that deletion only renames. A backup gets no backup.
func (w *worker) staysAsBackup(name string) bool {
	return w.backups != nil && w.backups.path == "" && !strings.HasSuffix(name, w.opts.BackupSuffix)
}

func (w *worker) save(old fsx.Ref, st *unix.Stat_t, to fsx.Ref, leaving bool) error {
	if leaving && old.RenameTo(to, true) == nil {
		return nil
	}
	temp := w.temps.name(to.FD)
	defer func() { _ = temp.Unlink(false) }()
	linked := old.LinkTo(temp) == nil
	if !linked {
		if err := w.duplicate(old, st, temp, true); err != nil { // flushed, since the only other copy is about to go
			return err
		}
	}
	if err := temp.RenameTo(to, true); err != nil || linked || !w.opts.Fsync {
		return err
	}
	return flushDirectory(to.FD)
}

// duplicate copies an entry to where it cannot be linked.
func (w *worker) duplicate(old fsx.Ref, st *unix.Stat_t, to fsx.Ref, flush bool) error {
	want, err := meta.Complete(old, st)
	if err != nil {
		return err
	}
	if fsx.IsRegular(st) {
		err = w.duplicateContent(old, to, flush)
	} else {
		var linkTarget string
		if linkTarget, err = readLinkTarget(old, st); err == nil {
			err = createSpecial(to, st, linkTarget)
		}
	}
	if err != nil {
		return err
	}
	return w.copyMetadata(to, want)
}

func (w *worker) copyMetadata(to fsx.Ref, want meta.Meta) error {
	have, err := meta.Read(to)
	if err == nil {
		_, err = w.user.Apply(to, want, have)
	}
	return err
}

func (w *worker) duplicateContent(old, to fsx.Ref, flush bool) error {
	src, st, err := fsx.OpenContent(old.FD, old.Name, false)
	if err != nil {
		return err
	}
	defer fsx.Close(src)
	out := stagedFile{}
	if out.fd, err = fsx.Open(to.FD, to.Name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600, false); err != nil {
		return err
	}
	defer out.discard()

	// The worker's own engine may be in the middle of other files.
	if err := copyNow(w.ctx, "rw", engine.Options{}, engine.Job{Src: src, Dst: out.fd, Ranges: dataRanges(src, &st, 0, true)}); err != nil {
		return err
	}
	if err := fsx.Retry(func() error { return unix.Ftruncate(out.fd, st.Size) }); err != nil {
		return err
	}
	if flush {
		if err := fsx.Fsync(out.fd); err != nil {
			return err
		}
	}
	return out.close()
}

// backUpDirectory keeps a directory that is about to go, empty as it is by now.
func (w *worker) backUpDirectory(d *directory) error {
	if w.backups == nil || w.backups.path == "" {
		return nil
	}
	dir, err := w.openBackupDirectory(d)
	if err == nil {
		fsx.Close(dir)
	}
	return w.backupFailed(err)
}

// openBackupDirectory returns the counterpart of d, making it if need be.
func (w *worker) openBackupDirectory(d *directory) (int, error) {
	root, err := w.openBackupRoot()
	if err != nil {
		return -1, err
	}
	if fd, err := fsx.OpenDir(root, d.path(), unix.O_RDONLY, false); err != unix.ENOENT {
		return fd, err
	}
	var chain []*directory
	for above := d; above.parent != nil; above = above.parent {
		chain = append(chain, above)
	}
	fd, err := fsx.OpenDir(root, ".", unix.O_RDONLY, false)
	for _, step := range slices.Backward(chain) {
		if err != nil {
			break
		}
		parent := fd
		fd, err = w.makeBackupDirectory(step, fsx.At(parent, step.name))
		fsx.Close(parent)
	}
	return fd, err
}

// makeBackupDirectory gives a new directory the owner and rights of the one it
// stands for, so that backups are no easier to reach than the originals.
func (w *worker) makeBackupDirectory(original *directory, at fsx.Ref) (int, error) {
	err := at.Mkdir(0o700)
	if err == nil {
		err = original.with(func(fd int) error {
			want, err := meta.Read(fsx.FD(fd))
			if want.Mode |= 0o700; err != nil {
				return err
			}
			return w.copyMetadata(at, want)
		})
	}
	if err == nil && w.opts.Fsync {
		err = flushDirectory(at.FD)
	}
	if err != nil && err != unix.EEXIST {
		return -1, err
	}
	return fsx.Open(at.FD, at.Name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
}

func (w *worker) openBackupRoot() (int, error) {
	b := w.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.root >= 0 {
		return b.root, nil
	}
	path := w.spellFromDest(w.opts.BackupDir)
	dest, err := fsx.FD(w.destFD).Stat()
	if err == nil {
		err = makeDirectories(path, dest.Mode&0o755|0o700, w.opts.Fsync)
	}
	if err != nil {
		return -1, err
	}
	fd, err := fsx.OpenRoot(path)
	if err != nil {
		return -1, err
	}
	st, err := fsx.FD(fd).Stat()
	if err == nil { // so that the run's last flush covers it
		_, err = w.filesystems.of(fd, st.Dev, w.opts.Fsync)
	}
	if err != nil {
		fsx.Close(fd)
		return -1, err
	}
	b.root = fd
	return fd, nil
}
