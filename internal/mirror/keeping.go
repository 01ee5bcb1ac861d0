package mirror

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
)

const attributes = meta.ACL | meta.Xattrs

func (k *Keeping) keeps(aspects meta.Aspects) bool { return k.Omit&aspects != aspects }

// wanted returns the metadata that the copy of src in d should have. old is
// what it keeps or replaces, if anything.
func (w *worker) wanted(src fsx.Ref, st *unix.Stat_t, d *directory, old *unix.Stat_t) (want meta.Meta, err error) {
	if want = meta.FromStat(st); w.opts.keeps(attributes) {
		want.Xattrs, err = src.Xattrs()
	}
	if !w.opts.keeps(meta.Mode) && !fsx.IsDir(st) {
		want.Mode = fsx.Type(st) | w.opts.modeFor(st, old, d.newMode)
	}
	return w.lessOmitted(want, st), err
}

// lessOmitted marks the parts of a source's metadata that the run does not keep.
func (w *worker) lessOmitted(want meta.Meta, st *unix.Stat_t) meta.Meta {
	k := &w.opts.Keeping
	want.Ignored = k.Omit&^meta.Mode | meta.Mtime.If(k.OmitDirTimes && fsx.IsDir(st) || k.OmitLinkTimes && fsx.IsSymlink(st))
	if k.Exact {
		want = w.user.WithinRights(want)
		want.Atime = unix.Timespec{Nsec: unix.UTIME_OMIT}
	}
	return want
}

// modeFor is the mode of an entry whose source's is not kept.
func (k *Keeping) modeFor(st, old *unix.Stat_t, allowed uint32) uint32 {
	if old == nil || fsx.Type(old) != fsx.Type(st) {
		return st.Mode & allowed
	}
	mode := old.Mode & 0o7777
	switch {
	case !k.Executability || !fsx.IsRegular(st):
	case st.Mode&0o111 == 0:
		mode &^= 0o111
	case mode&0o111 == 0:
		mode |= mode & 0o444 >> 2
	}
	return mode
}

// mkdirMode closes a new directory to others until it is complete. One whose
// mode is not kept could not be mended after a kill, and starts as it will end.
func (w *worker) mkdirMode(sourceMode uint32) uint32 {
	if w.opts.keeps(meta.Mode) {
		return 0o700
	}
	return sourceMode&0o777 | 0o700
}

// settleOmitted takes what is not kept of a directory from how it was found,
// before this run could open it up.
func (w *worker) settleOmitted(d *directory, have meta.Meta) {
	if w.opts.keeps(meta.Mode) {
		return
	}
	mode := have.Mode
	if d.fresh {
		mode &^= 0o700 &^ d.want.Mode
	} else if d.sealed != 0 {
		mode = d.sealed
	}
	d.want.Mode = mode
}

// readDestMetadata takes attributes that a wrong mode hides for absent ones.
func (w *worker) readDestMetadata(ref fsx.Ref, st *unix.Stat_t) (meta.Meta, error) {
	if !w.opts.keeps(attributes) && !fsx.IsDir(st) { // a directory's default ACL always matters
		return meta.FromStat(st), nil
	}
	have, err := meta.Complete(ref, st)
	if err == unix.EACCES {
		return have, nil
	}
	return have, err
}

// passesOver reports a source entry that is not to be copied, for its type or size.
func (w *worker) passesOver(t *task) bool {
	var skipped bool
	switch fsx.Type(&t.stat) {
	case unix.S_IFREG:
		sizes := w.opts.Sizes
		return sizes != nil && (t.stat.Size < sizes.Min || t.stat.Size > sizes.Max)
	case unix.S_IFLNK:
		skipped = w.opts.SkipSymlinks
	case unix.S_IFBLK, unix.S_IFCHR:
		skipped = w.opts.SkipDevices
	default:
		skipped = w.opts.SkipSpecials
	}
	if skipped {
		w.actOn(SkipType, t, &t.names[0], "")
	}
	return skipped
}
