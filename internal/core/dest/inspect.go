package dest

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Look fills in the stat of an entry, and reports whether there is one.
func (w *Writer) Look(e Entry, st *meta.Stat) (found bool, err error) {
	if e.Reference == 0 && e.Dir.state == WouldCreate {
		return false, nil
	}
	err = w.with(e, func(ref fsx.Ref) (err error) { *st, err = ref.Describe(); return err })
	switch {
	case err == nil:
		w.tree.inodes.restoreLinks(st)
		return true, nil
	case err == unix.ENOENT, e.Reference > 0:
		return false, nil
	}
	return false, err
}

// Traits returns what is known of the directory's filesystem. With learn, it first asks the
// filesystem itself, with a scratch file. Without one, as in a dry run, its type must do.
func (d *Dir) Traits(learn bool) plan.Traits {
	if learn {
		d.fs.Learn(d.probe)
	}
	return d.fs.Traits()
}

func (d *Dir) probe(traits *plan.Traits) (owner uint32) {
	owner = d.tree.policy.User.UID
	_ = d.With(func(fd int) error { traits.Unheld |= fsx.FD(fd).UnheldXattrs(); return nil })
	_ = d.withScratchFile(func(file fsx.Ref) error {
		made, err := d.tree.disk.Probe(file, traits)
		if err == nil {
			owner = made
		}
		return err
	})
	return owner
}

// MayFold reports whether the filesystem of a directory might take two names for one.
func MayFold(dir int) bool { return volume.MayFold(dir) }

// Learn finds out what a decision needs to know of the copy at e. want is the
// metadata for a trial. Trouble with the copy only marks it as unreadable.
func (w *Writer) Learn(e Entry, f *plan.Facts, need plan.Fact, want *meta.Meta) {
	t, c := w.tree, f.Copy
	switch need {
	case plan.FSTraits:
		f.FS = e.Dir.Traits(true)
		return
	case plan.Claim:
		c.Claimed = t.inodes.claim(c.Inode.Stat.ID)
	case plan.Trial:
		c.Best = t.tryMetadata(e.Dir, *want)
	default:
		err := w.with(e, func(ref fsx.Ref) error { return w.read(ref, c, need) })
		c.Unreadable = c.Unreadable || err != nil
		c.Forbidden = c.Forbidden || errors.Is(err, fs.ErrPermission)
	}
	c.Inode.Known |= need
}

func (w *Writer) read(ref fsx.Ref, c *plan.Copy, fact plan.Fact) (err error) {
	switch t := w.tree; fact {
	case plan.Xattrs:
		c.Inode.Xattrs, err = visibleXattrs(ref)
	case plan.LinkTarget:
		c.Inode.LinkTarget, err = ref.Readlink()
	case plan.Birth:
		c.Born = ref.Born()
	case plan.Sum:
		defer t.log.Meter().Enter(event.Comparing)()
		c.Inode.Sum, _, err = w.hasher.Named(t.log.Context(), ref, t.cfg.ReadBack)
	}
	return err
}

// visibleXattrs takes attributes that a wrong mode hides for absent ones.
func visibleXattrs(ref fsx.Ref) ([]meta.Xattr, error) {
	xattrs, err := ref.Xattrs()
	if err == unix.EACCES || err == unix.EBADF { // the latter for a drop box, which is not really open
		return nil, nil
	}
	return xattrs, err
}

// inspect reads all the metadata that matters. A directory's default ACL always does.
func (t *Tree) inspect(ref fsx.Ref) (inode plan.Inode, err error) {
	if inode.Stat, err = ref.Describe(); err == nil && (t.policy.Keep.NeedsXattrs() || inode.Stat.IsDir()) {
		inode.Xattrs, err = visibleXattrs(ref)
		inode.Known = plan.Xattrs
	}
	return inode, err
}

// tryMetadata sets the metadata on an empty file, and returns what came of it, or nil if it could not.
func (t *Tree) tryMetadata(d *Dir, want meta.Meta) (best *meta.Meta) {
	want.Mode = want.Mode&meta.Permissions | uint32(meta.File)
	_ = d.withScratchFile(func(file fsx.Ref) error {
		if err := t.stager.CopyMetadata(file, want); err != nil {
			return err
		}
		got, err := file.Meta()
		if err == nil {
			best = &got
		}
		return err
	})
	return best
}

// HoldsOthers is operand.HoldsOthers. A directory that cannot be opened holds nothing.
func (d *Dir) HoldsOthers(owner uint32, isCopied func(name string) bool) (holds bool) {
	_ = d.With(func(fd int) error {
		holds = operand.HoldsOthers(fd, owner, isCopied)
		return nil
	})
	return holds
}
