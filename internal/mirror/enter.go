package mirror

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/operand"
	"ringsync/internal/text"
	"ringsync/walk"
)

var (
	errIntoDest = errors.New("leads into the destination")
	errIsSource = errors.New("it is one of the sources, which are never written to")
	errSkipped  = errors.New("passed over")
)

// Enter finds or makes the copy of a source directory, and leaves it open.
func (w *worker) Enter(src *walk.Dir, parent *directory) (*directory, bool) {
	if parent != nil && w.mountIsAway(src, parent) {
		return nil, false
	}
	d, ok := w.enter(src, parent)
	if ok {
		d.sourceDevice = src.Stat.Dev
	} else {
		w.noteUnexamined(src.Path)
	}
	return d, ok
}

func (w *worker) enter(src *walk.Dir, parent *directory) (*directory, bool) {
	d := w.root
	if parent != nil {
		if w.clashes(parent, src.Name) {
			return nil, false
		}
		d = &directory{parent: parent, name: src.Name}
	}
	if err := w.readDirectory(src, d); err != nil {
		w.sourceFailed("read", src.Source, src.Path, err)
		return nil, false
	}
	if !d.foreign {
		w.found(&src.Stat)
	}
	if parent != nil {
		if err := parent.with(func(fd int) error { return w.makeDirectory(d, fsx.At(fd, d.name)) }); err != nil {
			if !errors.Is(err, errSkipped) {
				w.destFailed("mkdir", parent, d.name, err)
			}
			return nil, false
		}
	}
	have, err := w.adopt(d)
	if err != nil {
		w.destFailed("open", d, "", err)
		return nil, false
	}
	d.hold()
	if parent != nil {
		parent.hold()
	}
	w.settleOmitted(d, have)
	w.compareDirectory(d, have)
	w.noteCoverage(src, d)
	src.Lazy = d.fresh && !d.mayFold && len(w.references) == 0 && !w.opts.SkipNew

	if err := w.examineEntries(src, d, have.Mtime == d.want.Mtime); err != nil {
		w.destFailed("list", d, "", err)
		w.Visited(d)
		w.Leave(d)
		return nil, false
	}
	return d, true
}

// Visited ends the walk's own use of the descriptor.
func (w *worker) Visited(d *directory) { d.close() }

// Leave ends the walk's own hold.
func (w *worker) Leave(d *directory) { w.release(d) }

func (w *worker) readDirectory(src *walk.Dir, d *directory) (err error) {
	dir := fsx.At(src.FD, ".")
	switch layout := w.opts.Layout; {
	case d.foreign:
		return nil
	case d.parent == nil && layout != nil:
		if dir.FD, err = fsx.OpenRoot(layout.Top); err != nil {
			return err
		}
		defer fsx.Close(dir.FD)
		src.Stat = w.topStat
	case src.Coverage == walk.MountPoint:
		d.want = w.lessOmitted(meta.FromStat(&src.Stat), &src.Stat) // its attributes may be out of reach
		return nil
	case w.leadsIntoDest(src):
		return errIntoDest
	}
	d.want, err = w.wanted(dir, &src.Stat, nil, nil)
	return err
}

// leadsIntoDest catches what no check beforehand could: a symlink that was followed.
func (w *worker) leadsIntoDest(src *walk.Dir) bool {
	if !w.selection.FollowLinks && w.opts.Layout == nil || src.Coverage == walk.MountPoint {
		return false
	}
	place, _ := os.Readlink(fsx.ProcPath(src.FD))
	path, inside := fsx.Within(w.realDest, place)
	if place == "" {
		return w.isDestRoot(&src.Stat)
	}
	return inside && !w.sources.covers(path)
}

func (w *worker) isDestRoot(st *unix.Stat_t) bool {
	root, err := fsx.FD(w.destFD).Stat()
	return err == nil && fsx.IDOf(&root) == fsx.IDOf(st)
}

// makeDirectory sees to it that a directory, not a symlink to one, stands at
// the name.
func (w *worker) makeDirectory(d *directory, at fsx.Ref) error {
	parent := d.parent
	if w.sources.hasEntry(parent, d.name) {
		return errIsSource
	}
	if w.opts.SkipNew && (parent.fresh || parent.absent) {
		return errSkipped
	}
	if !parent.fresh && !parent.absent {
		old, err := at.Stat()
		switch {
		case err == unix.ENOENT && w.opts.SkipNew:
			return errSkipped
		case err == unix.ENOENT:
		case err != nil || fsx.IsDir(&old):
			return err
		case w.opts.SkipExisting:
			return unix.ENOTDIR
		case w.opts.NoClobber:
			return errClobber
		default:
			if err := w.discardEntry(parent, at, &old); err != nil {
				return err
			}
			w.count(func(s *Summary) { s.Replaced++ })
		}
	}
	if w.opts.DryRun {
		d.absent = true
		return nil
	}
	err := parent.change(func() error { return at.Mkdir(w.mkdirMode(d.want.Mode)) })
	d.fresh = err == nil
	if err == unix.EEXIST && w.opts.NoLock { // another run was quicker
		return nil
	}
	return err
}

// adopt opens the directory and learns how it is.
func (w *worker) adopt(d *directory) (have meta.Meta, err error) {
	fd, err := d.open()
	if err == unix.EACCES && !w.opts.DryRun {
		d.touched = true
		if d.parent.with(func(parent int) error { return d.unseal(fsx.At(parent, d.name)) }) == nil {
			fd, err = d.open()
		}
	}
	if err != nil {
		return have, err
	}
	if d.absent {
		w.adoptAbsent(d)
		return have, nil
	}

	st, err := fsx.FD(fd).Stat()
	if err == nil {
		have, err = w.readDestMetadata(fsx.At(fd, "."), &st)
	}
	if err == nil {
		d.fs, err = w.filesystems.of(fd, st.Dev, w.opts.Fsync)
	}
	if err != nil {
		d.close()
		return have, err
	}
	d.mode, d.inherits, d.mayFold = st.Mode, fsx.FindXattr(have.Xattrs, fsx.DefaultACL) >= 0, d.fs.mayFold(fd)
	d.newMode = have.NewMode(w.umask)
	if d.parent != nil {
		d.spared = d.parent.spared || w.selection.OneFileSystem && d.fs != d.parent.fs || w.protected.hasEntry(d, "")
	}
	if st.Mode&unix.S_IXUSR == 0 && !w.opts.DryRun && os.Geteuid() != 0 {
		d.touch()
	}
	return have, nil
}

func (d *directory) unseal(dir fsx.Ref) error {
	st, err := dir.Stat()
	if err != nil {
		return err
	}
	d.sealed = st.Mode
	return dir.Chmod(st.Mode&0o7777 | 0o700)
}

// adoptAbsent gives a directory that a dry run has not made the ways of the
// nearest one that exists.
func (w *worker) adoptAbsent(d *directory) {
	if d.parent != nil {
		d.fs, d.mayFold = d.parent.fs, d.parent.mayFold
		return
	}
	d.fs = &filesystem{}
	if fd, err := fsx.OpenRoot(nearestDirectory(w.pair.DstDir)); err == nil {
		defer fsx.Close(fd)
		d.fs = newFilesystem(fd)
		d.mayFold = !d.fs.kind.IsNative()
	}
}

func nearestDirectory(path string) string {
	for !operand.IsDirectory(path) && path != "." && path != "/" {
		path, _ = operand.Split(path)
	}
	return path
}

// compareDirectory decides whether the directory's metadata will be set.
func (w *worker) compareDirectory(d *directory, have meta.Meta) {
	if d.foreign {
		return
	}
	if d.fresh || d.absent {
		w.act(Action{Verb: Mkdir, Change: w.explainNewDirectory(d)}, d, "")
		d.touched = true
	} else if shortfall := w.shortfall(d, d.want, have, nil); shortfall != 0 {
		w.act(Action{Verb: Repair, Change: Change{Basis: InDest, Aspects: shortfall}}, d, "")
		d.touched = true
		// New files must not arrive in a directory that is more open than its source.
		allowed := d.want.Mode | 0o7700
		if shortfall&(meta.Group|meta.ACL) != 0 {
			allowed &^= 0o070 &^ (d.want.Mode << 3)
		}
		if d.mode&^allowed&0o77 != 0 && !w.opts.DryRun && fsx.FD(d.fd).Chmod(d.mode&allowed&0o7777) == nil {
			d.mode &= allowed
		}
	}
	if w.written.hasEntry(d, "") {
		if !w.opts.DryRun {
			d.touch()
		}
		d.hold()
		w.postponed.mu.Lock()
		defer w.postponed.mu.Unlock()
		w.postponed.written = append(w.postponed.written, d)
	}
}

// noteCoverage tells the user of a directory that is copied without its content.
func (w *worker) noteCoverage(src *walk.Dir, d *directory) {
	if src.Coverage == walk.MountPoint {
		w.act(Action{Verb: SkipMount}, d, "")
	}
	if src.Coverage != walk.Listed || d.parent == nil || w.opts.Series.isPartial() || w.opts.Layout != nil {
		return
	}
	for range src.Names() {
		return
	}
	if anyName(src.FD, func(string) bool { return true }) {
		w.warnOnce("listed directory", fmt.Sprintf("the list names the directory %s but nothing in it; -r copies all that listed directories hold", text.Quote(src.Path)))
	}
}
