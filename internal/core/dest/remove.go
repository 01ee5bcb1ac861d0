package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Remove removes anything but a directory, after backing it up.
func (d *Dir) Remove(name string, st *meta.Stat) error { return d.remove(name, st, true) }

// RemoveRenamed removes the old name of a file that has a new one, and so needs no backup.
func (d *Dir) RemoveRenamed(name string, st *meta.Stat) error { return d.remove(name, st, false) }

func (d *Dir) remove(name string, st *meta.Stat, backsUp bool) error {
	t := d.tree
	t.noteUnlinking(st)
	err := d.With(func(fd int) error {
		at := fsx.At(fd, name)
		d.touch()
		if backsUp {
			if err := d.backUp(at, st, backup.Removed); err != nil {
				return err
			}
		}
		if err := t.disk.Remove(at, false); err != unix.ENOENT { // the backup may have renamed it
			return err
		}
		return nil
	})
	if err == nil {
		t.manifest.Forget(d, name)
		d.Settle(name)
	}
	return err
}

// RemoveDir removes a directory that is empty by now. The caller still releases it.
func (d *Dir) RemoveDir() error {
	if err := d.tree.backups.SaveDirectory(d); err != nil {
		return err
	}
	err := d.parent.With(func(fd int) error {
		d.parent.touch()
		return d.tree.disk.Remove(fsx.At(fd, d.nameOnDisk()), true)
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
