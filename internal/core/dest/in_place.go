package dest

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A file that is updated in place is torn from its first write until its last. A note
// beside it says so for all that time, and makes any later run finish the update.

// openInPlace reports false, and no error, if the file must be replaced after all.
func (f *File) openInPlace() (opened bool, err error) {
	d, at := f.dir, fsx.At(f.dirFD, f.name)
	if !d.mayLeave(fsx.TornName(f.name)) {
		return false, nil
	}
	fd, st := f.openForWriting(at)
	if fd < 0 {
		return false, nil
	}
	// The new content must not show to more users than it will in the end, and only the owner can see to that.
	narrow, user := st.Mode&f.want.Mode&0o077|0o600, &d.tree.policy.User
	isTooOpen := st.Mode&(meta.SetID|0o077)&^narrow != 0
	if isTooOpen && d.fs.kind.IsNative() && !user.MayChown && st.UID != user.UID {
		fsx.Close(fd)
		return false, nil
	}
	f.staged, f.way, f.holds, f.untouched = stagedFile{fd: fd}, inPlace, st.Size, nil
	if !d.IsTorn(f.name) { // whose backup has been made, and must not be overwritten
		f.untouched = &st
		if err = f.writer.backUpByClone(d, at, &st); err == nil {
			err = f.noteTorn()
		}
	}
	if err == nil && isTooOpen {
		_ = fsx.FD(fd).Chmod(narrow) // failing that, Seal reports the mode as lost
	}
	return true, err
}

// openForWriting returns -1 for a file that cannot be written, or is not as it was judged.
func (f *File) openForWriting(at fsx.Ref) (fd int, st meta.Stat) {
	fd, err := fsx.Open(at.FD, at.Name, unix.O_RDWR|unix.O_NONBLOCK, 0, false)
	if old := f.earlier.Stat; err == unix.EACCES && at.Chmod(old.Mode&meta.Permissions|0o600) == nil {
		fd, err = fsx.Open(at.FD, at.Name, unix.O_RDWR|unix.O_NONBLOCK, 0, false)
		_ = at.Chmod(old.Mode & meta.Permissions) // Seal sets it in any case
	}
	if err != nil {
		return -1, st
	}
	st, err = fsx.FD(fd).Describe()
	isFree := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK || !f.dir.tree.cfg.Shared
	if err != nil || !isFree || !st.IsFile() || st.Links != 1 || st.Mtime != f.earlier.Stat.Mtime && f.dir.tree.policy.Existing.KeepNewer || fsx.ClearNonblock(fd) != nil {
		fsx.Close(fd)
		return -1, st
	}
	return fd, st
}

// flushesInPlace says that the order of the note and the writes must survive a power cut.
// Two flushes would dwarf the update of a small file, for which a plain run promises nothing.
func (f *File) flushesInPlace() bool {
	return f.dir.tree.cfg.Flush || max(f.size, f.holds) >= LargeFile
}

func (f *File) noteTorn() error {
	err := f.writeNote()
	if err == nil {
		f.dir.addUnfinished(fsx.TornName(f.name), f.name)
	}
	return err
}

// writeNote leaves no note if it fails.
func (f *File) writeNote() error {
	own := fsx.TornName(f.name)
	var fd int
	err := f.dir.change(func() (err error) {
		fd, err = fsx.Open(f.dirFD, own, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600, false)
		return err
	})
	if err != nil {
		return nameTaken(err)
	}
	defer fsx.Close(fd)
	_, _ = fsx.File(fd).WriteAt([]byte(noteText(f.name, fsx.FD(fd), fsx.FD(f.staged.fd), f.dir.fs.kind)), 0) // on a full disk, the note's own name is enough
	if !f.flushesInPlace() {
		return nil
	}
	if err = cmp.Or(os.NewSyscallError("fsync", fsx.Fsync(fd)), flushDirectory(f.dirFD)); err != nil {
		_ = fsx.At(f.dirFD, own).Unlink(false) // failing that, the next run writes the file again
	}
	return err
}

// publishInPlace has nothing to rename. It makes sure that the name still leads to what was written.
func (f *File) publishInPlace() error {
	t := f.dir.tree
	held, heldErr := fsx.FD(f.staged.fd).Describe()
	if named, err := fsx.At(f.dirFD, f.name).Describe(); heldErr != nil || err != nil || held.ID != named.ID {
		return problem.NameTaken
	}
	if err := f.staged.close(); err != nil {
		return err
	}
	f.untouched = nil
	t.manifest.forget(f.dir, f.name)
	t.log.Count(func(s *event.Summary) { s.Replaced++ })
	f.writer.Settle(f.dir, f.name)
	return nil
}

// discardInPlace takes the note back if nothing can have been written.
func (f *File) discardInPlace() {
	if f.untouched == nil || f.mayHaveBytes {
		return
	}
	_ = fsx.FD(f.staged.fd).Chmod(f.untouched.Mode & meta.Permissions) // failing that, the next run does
	f.writer.removeUnfinished(f.dir, fsx.TornName(f.name))
}

// backUpByClone saves a file that is about to be written to, so a link would not do.
func (w *Writer) backUpByClone(d *Dir, old fsx.Ref, st *meta.Stat) error {
	return w.backUpWith(d, old, st, func(to fsx.Ref, fs *filesystem) error {
		if err := w.tree.duplicateFile(old, to, fs, true, func(fsx.Ref) error { return nil }); err != nil {
			return err
		}
		return flushDirectory(to.FD)
	})
}

// checkBackupsCanClone refuses a run that would have to copy each file whole, to update it in place.
func (t *Tree) checkBackupsCanClone() error {
	root, backups := t.places.Root.Place, t.places.Backups.Place
	if !t.policy.Existing.InPlace || backups == nil || t.policy.IsRsync() {
		return nil
	}
	refusal := problem.At(problem.BackupsNeedReflinks, t.places.Backups.Path)
	if !t.cfg.Clone || !fsx.FilesystemOf(root.Base).MayShareBlocks() {
		return refusal
	}
	if t.cfg.DryRun {
		return nil
	}
	var files [2]int
	for i, dir := range []int{root.Base, backups.Base} {
		var err error
		if files[i], err = fsx.Open(dir, ".", unix.O_TMPFILE|unix.O_RDWR, 0o600, true); err != nil {
			return nil // it cannot be tried here, and a backup that cannot be a reflink is still made
		}
		defer fsx.Close(files[i])
	}
	if fsx.Clone(files[1], files[0]) != nil {
		return refusal
	}
	return nil
}
