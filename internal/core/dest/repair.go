package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Repair sets the metadata of the copy at e.
func (w *Writer) Repair(e Entry, c *plan.Copy, want meta.Meta) error {
	t := w.tree
	if t.cfg.DryRun {
		return nil
	}
	return w.with(e, func(ref fsx.Ref) error {
		lost, err := t.apply(ref, want, c.Inode.Meta(), e.Dir.fs)
		t.reportLoss(lost, e.Dir, e.Name)
		return err
	})
}

// RepairApart gives a name an inode of its own, with the old content and the wanted metadata.
func (w *Writer) RepairApart(e Entry, c *plan.Copy, want meta.Meta) error {
	t := w.tree
	if t.cfg.DryRun {
		return nil
	}
	return w.with(e, func(ref fsx.Ref) error {
		t.inodes.rememberLinks(&c.Inode.Stat)
		return e.Dir.change(func() error {
			return t.duplicateFile(ref, ref, e.Dir.fs, t.cfg.Flush, func(file fsx.Ref) error {
				have, err := t.inspect(file)
				if err != nil {
					return err
				}
				lost, err := t.apply(file, want, have.Meta(), e.Dir.fs)
				t.reportLoss(lost, e.Dir, e.Name)
				return err
			})
		})
	})
}

// MarkStale stops a bad copy that could not be replaced from looking current,
// by dating it a day back. That would alter the other names of a shared inode,
// so there a run that reads back removes this name instead, and others only warn.
func (w *Writer) MarkStale(e Entry, judged *meta.Stat) {
	t := w.tree
	if t.cfg.DryRun {
		return
	}
	err := w.with(e, func(ref fsx.Ref) error {
		st, err := ref.Describe()
		switch {
		case err != nil || st.Mtime != judged.Mtime:
			return nil // it has gone, or been replaced
		case st.Links == 1:
			const day = 24 * 60 * 60
			return ref.SetTimes(fsx.Timespec(st.Atime), unix.Timespec{Sec: st.Mtime.Sec - day})
		case !t.cfg.ReadBack || t.log.Stopped():
			t.log.Warn(problem.At(problem.Untrusted, e.Dir.Spell(e.Name)))
			return nil
		}
		if err := w.Remove(e.Dir, e.Name, &st); err != nil {
			return err
		}
		t.log.Warn(problem.At(problem.BadCopyRemoved, e.Dir.Spell(e.Name)))
		return nil
	})
	if err != nil {
		w.Fail("mark as out of date", e.Dir, e.Name, err)
	}
}

// Respell renames an entry to a name that the filesystem takes for the same.
// The kernel would do nothing if asked directly, so it goes by a temporary name.
func (w *Writer) Respell(d *Dir, from, to string) error {
	if w.tree.cfg.DryRun {
		return nil
	}
	return d.With(func(fd int) error {
		d.touch()
		temp := w.tree.temps.name(fd)
		if err := fsx.At(fd, from).RenameTo(temp, false); err != nil {
			return err
		}
		err := temp.RenameTo(fsx.At(fd, to), false)
		if err != nil {
			_ = temp.RenameTo(fsx.At(fd, from), false) // failing that too, the next run copies it
		}
		return err
	})
}
