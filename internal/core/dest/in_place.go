package dest

import (
	"context"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/unfinished"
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
	if !d.unfinished.MayLeave(fsx.TornName(f.name)) {
		return false, nil
	}
	fd, st := f.openForWriting(at)
	if fd < 0 {
		return false, nil
	}
	// The new content must not show to more users than it will in the end, and only the owner can see to that.
	narrow, user := st.Mode&f.want.Mode&0o077|0o600, &d.tree.policy.User
	isTooOpen := st.Mode&(meta.SetID|0o077)&^narrow != 0
	if isTooOpen && d.fs.Kind.IsNative() && !user.MayChown && st.UID != user.UID {
		fsx.Close(fd)
		return false, nil
	}
	f.staged, f.way, f.holds, f.untouched = stage.File{FD: fd}, inPlace, st.Size, nil
	if d.IsTorn(f.name) { // its backup has been made, and must not be overwritten
		f.forgetLostWrites()
		_ = f.SetSize(f.holds) // which frees any room that is reserved past its end
	} else {
		f.untouched = &st
		if err = d.backUp(at, &st, backup.Overwritten); err == nil {
			err = f.noteTorn()
		}
	}
	if err == nil {
		f.keepNoteCurrent()
	}
	if err == nil && isTooOpen {
		_ = d.tree.disk.SetMode(fsx.FD(fd), narrow) // failing that, Seal reports the mode as lost
	}
	return true, err
}

// openForWriting returns -1 for a file that cannot be written, or is not as it was judged.
func (f *File) openForWriting(at fsx.Ref) (fd int, st meta.Stat) {
	fd, err := f.dir.tree.disk.OpenToWrite(at, unix.O_RDWR|unix.O_NONBLOCK, 0)
	if old := f.earlier.Stat; err == unix.EACCES && f.dir.tree.disk.SetMode(at, old.Mode|0o600) == nil {
		fd, err = f.dir.tree.disk.OpenToWrite(at, unix.O_RDWR|unix.O_NONBLOCK, 0)
		_ = f.dir.tree.disk.SetMode(at, old.Mode) // Seal sets it in any case
	}
	if err != nil {
		return -1, st
	}
	st, err = fsx.FD(fd).Describe()
	isFree := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK || !f.dir.tree.cfg.Concurrent
	if err != nil || !isFree || !st.IsFile() || st.Links != 1 || st.Mtime != f.earlier.Stat.Mtime && f.dir.tree.policy.Existing.KeepNewer || fsx.ClearNonblock(fd) != nil {
		fsx.Close(fd)
		return -1, st
	}
	return fd, st
}

// flushesInPlace says that the order of the note and the writes must survive a power cut.
// Two flushes would dwarf the update of a small file, whose note goes only after the committer's flush.
func (f *File) flushesInPlace() bool {
	return f.dir.tree.flusher.Everything || max(f.size, f.holds) >= LargeFile
}

func (f *File) noteTorn() error {
	if !f.dir.unfinished.HasNote(f.name) {
		if err := f.writeNote(); err != nil {
			return err
		}
	}
	f.dir.unfinished.Add(fsx.TornName(f.name), f.name)
	return nil
}

// keepNoteCurrent dates the note until Discard, so that the next run can tell this one's writes from later ones.
func (f *File) keepNoteCurrent() {
	on, dir, name := f.dir.tree.disk, f.dirFD, f.name
	redate := func() { unfinished.Redate(on, dir, name) }
	redate()
	stop := event.Every(context.Background(), unfinished.RedateEvery, redate)
	f.leaveNote = func() { stop(); redate() }
}

func (f *File) writeNote() error {
	d := f.dir
	return nameTaken(d.change(func() error {
		return unfinished.WriteNote(d.tree.disk, f.dirFD, f.name, f.staged.FD, d.fs.Kind, f.flushesInPlace())
	}))
}

// publishInPlace has nothing to rename. It makes sure that the name still leads to what was written.
func (f *File) publishInPlace() error {
	t := f.dir.tree
	held, heldErr := fsx.FD(f.staged.FD).Describe()
	if named, err := fsx.At(f.dirFD, f.name).Describe(); heldErr != nil || err != nil || held.ID != named.ID {
		return problem.NameTaken
	}
	if err := f.staged.Close(); err != nil {
		return err
	}
	f.untouched = nil
	t.manifest.Forget(f.dir, f.name)
	t.log.Count(func(s *event.Summary) { s.Replaced++ })
	f.dir.Settle(f.name)
	return nil
}

// discardInPlace takes the note back if nothing can have been written.
func (f *File) discardInPlace() {
	if f.leaveNote != nil {
		f.leaveNote()
		f.leaveNote = nil
	}
	if f.untouched == nil || f.mayHaveBytes {
		return
	}
	_ = f.dir.tree.disk.SetMode(fsx.FD(f.staged.FD), f.untouched.Mode) // failing that, the next run does
	f.dir.removeUnfinished(fsx.TornName(f.name))
}
