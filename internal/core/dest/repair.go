package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Repair sets the metadata of the copy at e.
func (w *Writer) Repair(e Entry, c *plan.Copy, want meta.Meta) error {
	e.Dir.noteInode(e.Name, c.Inode.Stat.IsFile())
	if err := w.with(e, func(ref fsx.Ref) error { return e.Dir.apply(ref, e.Name, want, c.Inode.Meta()) }); err != nil {
		return err
	}
	if err := w.flushUnlessWhole(e, &c.Inode.Stat); !flush.CouldNotOpen(err) { // the new mode may forbid it
		return err
	}
	return nil
}

// PartsOnChange reports whether a change to the copy at e, which was found as st, takes that name
// away from its others. An overlay does so when it copies a file up from a lower layer. Only the
// change tells, so unless the copy has just had one, it is given the times that it has.
func (w *Writer) PartsOnChange(e Entry, st *meta.Stat, wasChanged bool) (parts bool) {
	if st.Links < 2 || e.Dir.fs.Kind != unix.OVERLAYFS_SUPER_MAGIC {
		return false
	}
	_ = w.with(e, func(ref fsx.Ref) error {
		if !wasChanged {
			_ = w.tree.disk.Redate(ref, st.Atime, st.Mtime)
		}
		now, err := ref.Describe()
		parts = err != nil || now.ID != st.ID || now.Links == 1
		return nil
	})
	return parts
}

// RepairApart gives a name an inode of its own, with the old content and the wanted metadata.
func (w *Writer) RepairApart(e Entry, c *plan.Copy, want meta.Meta) error {
	t, d := w.tree, e.Dir
	t.inodes.rememberLinks(&c.Inode.Stat)
	adjust := func(file fsx.Ref) error { return d.reapply(file, e.Name, want) }
	return disk.UnlessDry(w.with(e, func(ref fsx.Ref) error {
		return d.change(func() error {
			return t.stager.DuplicateFile(t.log.Context(), ref, ref, d.fs, t.flusher.Covers(d.fs), adjust)
		})
	}))
}

// MarkStale stops a bad copy that could not be replaced from looking current,
// by dating it a day back. That would alter the other names of its inode,
// so there a run that reads back removes this name instead, and others only warn.
func (w *Writer) MarkStale(e Entry, judged *meta.Stat) {
	t := w.tree
	err := w.with(e, func(ref fsx.Ref) error {
		st, err := ref.Describe()
		switch {
		case err != nil || st.Mtime != judged.Mtime:
			return nil // it has gone, or been replaced
		case st.Links == 1:
			const day = 24 * 60 * 60
			e.Dir.noteInode(e.Name, st.IsFile())
			return t.disk.Redate(ref, st.Atime, meta.Time{Sec: st.Mtime.Sec - day})
		case !t.cfg.ReadBack || t.log.Stopped() || t.disk.Pretends():
			t.log.Warn(problem.At(problem.Untrusted, e.Dir.Spell(e.Name)))
			return nil
		}
		if err := e.Dir.Remove(e.Name, &st); err != nil {
			return err
		}
		t.log.Warn(problem.At(problem.BadCopyRemoved, e.Dir.Spell(e.Name)))
		return nil
	})
	if err != nil {
		e.Dir.Fail("mark as out of date", e.Name, err)
	}
}

// Respell renames an entry to a name that the filesystem takes for the same.
// The kernel would do nothing if asked directly, so it goes by a temporary name.
func (d *Dir) Respell(from, to string) error {
	return d.With(func(fd int) error {
		d.touch()
		temp := d.tree.stager.Name(fd)
		if err := d.tree.disk.Rename(fsx.At(fd, from), temp, false); err != nil {
			return err
		}
		err := d.tree.disk.Rename(temp, fsx.At(fd, to), false)
		if err != nil {
			_ = d.tree.disk.Rename(temp, fsx.At(fd, from), false) // failing that too, the next run copies it
		}
		return err
	})
}
