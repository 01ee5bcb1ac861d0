package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Remove removes anything but a directory, after backing it up.
func (w *Writer) Remove(d *Dir, name string, st *meta.Stat) error {
	return w.remove(d, name, st, func(at fsx.Ref) error { return d.backUp(at, st, backup.Removed) })
}

// RemoveMoved removes the old name of a file that has a new one, and so needs no backup.
func (w *Writer) RemoveMoved(d *Dir, name string, st *meta.Stat) error {
	return w.remove(d, name, st, func(fsx.Ref) error { return nil })
}

func (w *Writer) remove(d *Dir, name string, st *meta.Stat, backUp func(at fsx.Ref) error) error {
	t := w.tree
	t.noteUnlinking(st)
	err := d.With(func(fd int) error {
		at := fsx.At(fd, name)
		d.touch()
		if err := backUp(at); err != nil {
			return err
		}
		if err := t.disk.Remove(at, false); err != unix.ENOENT { // the backup may have renamed it
			return err
		}
		return nil
	})
	if err == nil {
		t.manifest.Forget(d, name)
		w.Settle(d, name)
	}
	return err
}

// noteUnlinking tells a run over part of a tree that an inode's other names may be affected.
func (t *Tree) noteUnlinking(st *meta.Stat) {
	if st.Links > 1 {
		t.log.Count(func(s *event.Summary) { s.MissedNames = true })
	}
}

// RememberLinks comes before Remove if the inode's other names have yet to be judged.
func (w *Writer) RememberLinks(st *meta.Stat) { w.tree.inodes.rememberLinks(st) }

// RemoveDir removes a directory that is empty by now. The caller still releases it.
func (w *Writer) RemoveDir(d *Dir) error {
	if err := w.tree.backups.SaveDirectory(d); err != nil {
		return err
	}
	err := d.parent.With(func(fd int) error {
		d.parent.touch()
		return w.tree.disk.Remove(fsx.At(fd, d.name), true)
	})
	if err == nil {
		d.state = WouldCreate
	}
	return err
}

// IsMountPoint reports whether something is mounted at the name, bind mounts included.
func (d *Dir) IsMountPoint(name string) (mounted bool, err error) {
	err = d.With(func(fd int) (err error) { mounted, err = fsx.At(fd, name).IsMountPoint(); return err })
	return mounted, err
}

// IsLostAndFound reports the directory that fsck keeps at a filesystem's root.
func (d *Dir) IsLostAndFound(name string) (found bool) {
	_ = d.With(func(fd int) error { found = fsx.IsLostAndFound(fd, name); return nil })
	return found
}

// HasEntries reports a subdirectory that is not empty, or cannot be read.
func (d *Dir) HasEntries(name string) bool {
	empty := false
	_ = d.With(func(fd int) error { empty = fsx.IsEmpty(fd, name); return nil })
	return !empty
}
