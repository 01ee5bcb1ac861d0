package source

import (
	"io/fs"
	"iter"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// visited is what the walker keeps for a directory.
type visited struct {
	dir    Dir
	device uint64
	expect Expectation
}

// translator turns the walker's calls, which carry descriptors, into a Visitor's, which carry values.
type translator struct {
	reader  *reader
	visitor Visitor
	stat    meta.Stat
}

func (r *reader) Visit(v Visitor) { r.walker.Run(r.ctx, &translator{reader: r, visitor: v}) }

func (t *translator) Enter(dir *walk.Dir, parent visited) (visited, bool) {
	listing := &Listing{Path: dir.Path, Name: dir.Name, Tree: dir.Source, Coverage: coverageOf(dir), Entries: entries{dir}, Rules: dir.Filter, Implied: dir.Implied}
	listing.Files, listing.NewDevice = dir.Files(), parent.dir != nil && parent.device != dir.Stat.Dev
	kind := t.reader.kinds.Of(dir.FD, dir.Stat.Dev)
	listing.HasCtime, listing.IsLocal = kind.HasCtime(), kind.IsNative() || kind == unix.OVERLAYFS_SUPER_MAGIC
	listing.Modeless = !listing.IsLocal && dir.Coverage != walk.MountPoint && t.reader.local.modeless.Is(dir.FD, dir.Stat.Dev)
	listing.OnCard = listing.Modeless && !kind.IsSMB()
	if err := t.reader.local.describe(dir, listing); err != nil {
		t.visitor.Fail(&fs.PathError{Op: "read", Path: dir.Path, Err: err}, dir.Source)
		return visited{}, false
	}
	entered := t.visitor.Enter(listing, parent.dir)
	dir.Lazy = listing.Expect != ToCompare && t.reader.local.opts.ReadOnce == nil // a file that another run has read may need no opening
	return visited{entered, dir.Stat.Dev, listing.Expect}, entered != nil
}

func coverageOf(dir *walk.Dir) Coverage {
	switch dir.Coverage {
	case walk.Whole:
		return Whole
	case walk.Listed:
		return Listed
	}
	if mounted, err := fsx.FD(dir.FD).IsMountPoint(); err == nil && !mounted {
		return OtherVolume
	}
	return OtherMount
}

func (l *Local) describe(dir *walk.Dir, listing *Listing) error {
	listing.Inode.Stat = fsx.Portable(&dir.Stat)
	switch {
	case dir.Path == "." && l.top != nil:
		listing.Inode = *l.top
		return nil
	case dir.Coverage == walk.MountPoint: // its attributes may be out of reach
		_ = readXattrs(&listing.Inode, fsx.At(dir.FD, "."))
		listing.Inode.Known = plan.Xattrs
		return nil
	case dir.Path != "." && l.isWritten(dir.FD):
		return problem.LeadsIntoDest
	case !l.opts.Xattrs:
		return nil
	}
	return readXattrs(&listing.Inode, fsx.At(dir.FD, "."))
}

func (t *translator) Visit(entry *walk.Entry, in visited) {
	r := t.reader
	if in.expect == ToIgnore {
		return
	}
	if err := t.examine(entry); err != nil {
		t.visitor.Fail(&fs.PathError{Op: "stat", Path: fsx.Join(entry.Dir.Path, entry.Name), Err: err}, entry.Source)
		return
	}
	r.visiting = openDir{in.dir, entry.Source, entry.FD}
	t.visitor.Visit(Entry{in.dir, entry.Name, entry.Source}, &t.stat)
	r.visiting = openDir{}
	if r.opened >= 0 {
		fsx.Close(r.opened)
		r.opened = -1
	}
}

// examine finds the entry's stat. Opening a file that will be fetched saves a lookup of its name.
func (t *translator) examine(entry *walk.Entry) (err error) {
	r := t.reader
	ref := fsx.Ref{FD: entry.FD, Name: entry.Name, Follow: r.local.opts.Select.Follows(entry.FD, entry.Dir.Path, entry.Name)}
	if entry.Unexamined {
		r.openedName = entry.Name
		if r.opened, entry.Stat, err = fsx.OpenContent(entry.FD, entry.Name, false); err != nil {
			entry.Stat, err = ref.Stat() // it may be there still, though it cannot be opened
		}
	} else if ref.Follow && r.local.linkIsWritten(entry.FD, entry.Name) {
		err = problem.LeadsIntoDest
	}
	if t.stat = fsx.Portable(&entry.Stat); err == nil && t.stat.IsDir() {
		return unix.EISDIR
	}
	return err
}

func (t *translator) Visited(in visited)               { t.visitor.Visited(in.dir) }
func (t *translator) Leave(in visited)                 { t.visitor.Leave(in.dir) }
func (t *translator) Fail(err *fs.PathError, tree int) { t.visitor.Fail(err, tree) }
func (t *translator) WantsToLeave() bool               { return t.visitor.WantsToLeave() }
func (t *translator) Idle()                            { t.visitor.Idle() }

// entries is a directory that the walker has listed.
type entries struct{ dir *walk.Dir }

func (e entries) Selected() iter.Seq[string]  { return e.dir.Names() }
func (e entries) IsSelected(name string) bool { return e.dir.Has(name) }

func (e entries) IsEmpty() bool {
	for range e.dir.Names() {
		return false
	}
	for range e.LeftOut(nil) {
		return false
	}
	return true
}

func (e entries) LeftOut([]string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, err := range fsx.Names(e.dir.FD, ".", false) {
			if err == nil && !e.dir.Has(name) && !yield(name) {
				return
			}
		}
	}
}

func (e entries) IsLeftOut(name string) bool {
	_, err := fsx.At(e.dir.FD, name).Stat()
	return err != unix.ENOENT && !e.dir.Has(name)
}
