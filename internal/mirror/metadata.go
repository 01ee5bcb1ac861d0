package mirror

import (
	"fmt"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/text"
)

// shortfall returns what a repair of an entry in d could improve: not what the
// user or the filesystem is known to be unable to keep.
func (w *worker) shortfall(d *directory, want, have meta.Meta, evidence *unix.Stat_t) meta.Aspects {
	user := w.user
	shortfall := user.Shortfall(want, have)
	if shortfall&^meta.Mtime != 0 && !d.fs.kind.IsNative() {
		unkept := w.traitsOf(d).unkept
		user.MayChown = user.MayChown && unkept&meta.Owner == 0
		if unkept&meta.ACL != 0 {
			want = want.WithoutACL()
		}
		shortfall = user.Shortfall(want, have) &^ unkept
	}
	if shortfall&meta.Mtime != 0 && w.compareTimes(d, want.Mtime, have.Mtime, evidence) == timesMatch {
		shortfall &^= meta.Mtime
	}
	return shortfall
}

// applyMetadata gives ref, an entry in d, its metadata. It can have attributes
// already only if it is old or has inherited some.
func (w *worker) applyMetadata(ref fsx.Ref, want meta.Meta, d *directory, name string, mayHaveXattrs bool) error {
	st, err := ref.Stat()
	have := meta.FromStat(&st)
	if err == nil && mayHaveXattrs {
		have, err = w.readDestMetadata(ref, &st)
	}
	if err != nil {
		return err
	}
	if fsx.IsDir(&st) && w.opts.Window > 0 && w.compareTimes(d, want.Mtime, have.Mtime, nil) == timesMatch {
		want.Ignored |= meta.Mtime
	}
	return w.apply(ref, want, have, d, name)
}

// birth is how a file comes out of stage: alike for each of one mode in one directory.
type birth struct {
	dir     *directory
	asked   uint32
	unnamed bool
	meta    meta.Meta
}

// applyToStaged spares a stat for each file by remembering the last one's.
func (w *worker) applyToStaged(c *fileCopy) error {
	file, name := fsx.FD(c.out.fd), w.destName(c.names[0].place)
	if c.dir.inherits || !c.dir.fs.kind.IsNative() {
		return w.applyMetadata(file, c.want, c.dir, name, c.dir.inherits)
	}
	last, unnamed := &w.lastBirth, c.out.temp.Name == ""
	if last.dir != c.dir || last.asked != c.want.Mode || last.unnamed != unnamed {
		st, err := file.Stat()
		if err != nil {
			return err
		}
		*last = birth{c.dir, c.want.Mode, unnamed, meta.FromStat(&st)}
		last.meta.Mtime.Nsec = -1 // which no source has
	}
	return w.apply(file, c.want, last.meta, c.dir, name)
}

func (w *worker) apply(ref fsx.Ref, want, have meta.Meta, d *directory, name string) error {
	lost, err := w.user.Apply(ref, want, have)
	if w.opts.Exact {
		if err == nil && lost != 0 {
			w.fail(fsx.PathError("set", fsx.Under(w.pair.DstDir, d.pathOf(name)), fmt.Errorf("the destination or your rights do not allow keeping: %v", lost)))
		}
		return err
	}
	if err == nil && (!d.fs.kind.IsNative() || isFarDate(want.Mtime)) {
		// A filesystem may accept what it cannot store.
		if st, err := ref.Stat(); err == nil {
			lost |= want.Diff(meta.FromStat(&st)) & (meta.Owner | meta.Group | meta.Mode | meta.Mtime)
		}
	}
	w.lose(lost, d, name)
	return err
}

// copyWouldMatch tries the metadata out on an empty file, and reports whether
// a new copy would come out no better than have.
func (w *worker) copyWouldMatch(d *directory, want, have meta.Meta) bool {
	if w.opts.DryRun {
		return false
	}
	var got meta.Meta
	err := w.withScratchFile(d, func(file fsx.Ref) (err error) {
		if got, err = meta.Read(file); err != nil {
			return err
		}
		if _, err = w.user.Apply(file, want, got); err != nil {
			return err
		}
		got, err = meta.Read(file)
		return err
	})
	got.Ignored = want.Ignored
	return err == nil && got.Diff(have) == 0
}

// repairApart gives a name an inode of its own, with the old content and the
// wanted metadata, and reports whether that worked.
func (w *worker) repairApart(t *task, name *target, at fsx.Ref, want meta.Meta) bool {
	if !w.opts.DryRun {
		temp := w.temps.name(at.FD)
		defer func() { _ = temp.Unlink(false) }()
		err := name.dir.change(func() error { return w.duplicate(at, name.old, temp, w.opts.Fsync) })
		if err != nil || w.applyMetadata(temp, want, name.dir, at.Name, true) != nil || temp.RenameTo(at, true) != nil {
			return false
		}
		name.old = nil // so that the task's other names are linked to it anew
	}
	name.misleading = false
	w.actOn(Repair, t, name, "")
	w.countKept(t, name.place)
	return true
}

// discredit stops a bad copy that could not be replaced from looking current,
// by dating it a day back. That would alter the other names of a shared inode,
// so there --verify removes this name instead, and other runs only warn.
func (w *worker) discredit(name *target) {
	err := w.atDest(name.place, func(at fsx.Ref) error {
		st, err := at.Stat()
		switch {
		case err != nil || name.old == nil || st.Mtim != name.old.Mtim:
			return nil // it has gone, or been replaced
		case st.Nlink == 1:
			const day = 24 * 60 * 60
			return at.SetTimes(st.Atim, unix.Timespec{Sec: st.Mtim.Sec - day})
		case !w.opts.Verify || w.stopped():
			w.warn(text.Quote(w.pair.Dst(name.path())) + " looks current but cannot be trusted; run again with -c")
			return nil
		}
		if err := w.discardEntry(name.dir, at, &st); err != nil {
			return err
		}
		w.warn(text.Quote(w.pair.Dst(name.path())) + " is a bad copy, so this one of its names was removed")
		return nil
	})
	if err != nil {
		w.destFailed("mark as out of date", name.dir, w.destName(name.place), err)
	}
}
