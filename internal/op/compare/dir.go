package compare

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// copyDir is the copy of a source directory.
type copyDir struct {
	fd     int
	absent bool // so all below it is missing

	// The rest are for Strict.
	place fsx.Place // only with OneFileSystem
	rules walk.Filter
	// noExtras says that it lies in a mount inside the copy, or under rules that
	// cannot be read. A sync deletes nothing there, so nothing is extra.
	noExtras bool
}

// close follows the last of the directory's own entries.
func (d copyDir) close() {
	if !d.absent {
		fsx.Close(d.fd)
	}
}

// enter finds and checks the copy of dir, and says whether to go on into it.
// If so, the caller closes it. parent is zero for the root.
func (c *comparer) enter(dir sourceDir, parent copyDir) (copyDir, bool) {
	fd, err := -1, error(unix.ENOENT)
	if !parent.absent {
		fd, err = c.copies.Open(dir.path(), unix.O_PATH)
	}
	switch err {
	case nil:
		return c.enterCopy(dir, fd, parent)
	case unix.ENOENT:
		c.add(missingFrom(&c.copies, dir.path()))
	case unix.ENOTDIR, unix.ELOOP:
		c.differs(dir.path(), "not a directory")
	default:
		c.fail("open", c.pair.Dst(dir.path()), err)
		return copyDir{}, false
	}
	return copyDir{absent: true}, true
}

// enterCopy takes over fd, the open copy of dir.
func (c *comparer) enterCopy(dir sourceDir, fd int, parent copyDir) (copyDir, bool) {
	copied := copyDir{fd: fd}
	if c.pair.Tops != nil && dir.path() == "." { // which only holds the copies
		copied.rules = c.opts.Select.Filter
		return copied, true
	}
	if c.pair.IsFile() {
		return copied, true
	}
	keptOut := dir.coverage() == walk.MountPoint
	st, err := fsx.FD(fd).Describe()
	if err == nil && st.ID == dir.stat().ID && !keptOut {
		err = errIsSource
	}
	if err == nil && c.opts.Strict && c.opts.Select.OneFileSystem {
		copied.place, err = placeOf(fsx.FD(fd), c.opts.Select)
	}
	if err != nil {
		c.fail("check", c.pair.Dst(dir.path()), err)
		fsx.Close(fd)
		return copyDir{}, false
	}
	if !c.opts.Strict {
		return copied, true
	}

	var detail string
	if keptOut { // a sync copies no xattrs of a mount point
		detail = dir.stat().Meta(nil).Diff(st.Meta(nil)).String()
	} else {
		detail = c.compareMetadata(dir, &copyEntry{fsx.At(fd, "."), st})
		c.inherit(dir, &copied, parent)
	}
	if detail != "" {
		c.differs(dir.path(), detail)
	}
	if dir.coverage() == walk.Whole && !copied.noExtras {
		c.findExtras(dir, copied)
	}
	return copied, true
}

// inherit works out what may count as extra in a copy, from its parent.
func (c *comparer) inherit(dir sourceDir, copied *copyDir, parent copyDir) {
	if dir.path() == "." || c.pair.Tops.Has(dir.path()) {
		parent = copyDir{place: copied.place, rules: c.opts.Select.Filter}
	}
	if copied.noExtras = parent.noExtras || copied.place != parent.place; copied.noExtras {
		return
	}
	var err error
	if copied.rules, err = dir.rules(parent.rules, copied.fd); err != nil {
		c.fail("read the rules in", c.pair.Dst(dir.path()), err)
		copied.noExtras = true
	}
}
