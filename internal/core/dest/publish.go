package dest

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Errors that the caller of Link can work around.
var (
	// ErrNoLinks says that the filesystem has no hard links.
	ErrNoLinks = errors.New("no hard links")
	// ErrLinkElsewhere says that this inode cannot be linked there, though another could.
	ErrLinkElsewhere = errors.New("not this inode")
)

// Link gives the inode at from another name.
func (w *Writer) Link(from Entry, to Slot, isFile bool) error {
	err := w.foreseeLink(from, to.Dir)
	if err == nil && from.Reference > 0 && w.tree.flusher.Covers(to.Dir.fs) {
		err = w.tree.referencesFlushed()
	}
	if err == nil {
		err = w.with(from, func(existing fsx.Ref) error {
			return to.Dir.With(func(fd int) error {
				return to.linkInto(fsx.At(fd, to.Name), func(name fsx.Ref) error { return w.tree.disk.Link(existing, name) })
			})
		})
	}
	switch {
	case err == nil:
		to.Dir.noteInode(to.Name, isFile) // it has one more link
	case from.Reference > 0:
	case problem.IsErrno(err, unix.EXDEV, unix.EMLINK):
		return ErrLinkElsewhere
	case fsx.IsUnsupported(err):
		return ErrNoLinks
	}
	return err
}

// foreseeLink gives a dry run the refusals that can be known without trying.
func (w *Writer) foreseeLink(from Entry, to *Dir) error {
	if !w.tree.disk.Pretends() {
		return nil
	}
	if to.fs.FatLike {
		return unix.EPERM
	}
	var here fsx.Place
	if from.Reference == 0 {
		here = from.Dir.mount()
	} else {
		_ = w.with(from, func(ref fsx.Ref) (err error) { here, err = ref.Place(); return err })
	}
	if here != to.mount() {
		return unix.EXDEV
	}
	return nil
}

// mount returns where the directory lies, or would lie.
func (d *Dir) mount() (place fsx.Place) {
	for d.state == WouldCreate && d.parent != nil {
		d = d.parent
	}
	if d.state == WouldCreate {
		place, _ = fsx.FD(d.tree.places.Root.Place.Base).Place()
		return place
	}
	_ = d.With(func(fd int) (err error) { place, err = fsx.FD(fd).Place(); return err })
	return place
}

// MakeSpecial makes a symlink, FIFO, socket or device.
func (slot Slot) MakeSpecial(like *plan.Inode, want meta.Meta) error {
	slot.Dir.noteInode(slot.Name, false)
	return slot.Dir.With(func(fd int) error {
		return slot.buildAside(fsx.At(fd, slot.Name), func(temp fsx.Ref) error {
			if err := slot.Dir.tree.disk.MakeSpecial(temp, like); err != nil {
				return err
			}
			return slot.Dir.applyToNew(temp, slot.Name, want)
		})
	})
}

// linkInto puts a finished inode at a name. link must make it appear whole, and
// fail if the name exists.
func (slot Slot) linkInto(at fsx.Ref, link func(to fsx.Ref) error) error {
	if slot.Old != nil {
		return slot.buildAside(at, link)
	}
	return nameTaken(slot.Dir.change(func() error { return link(at) }))
}

// buildAside lets create build the entry under a temporary name first.
func (slot Slot) buildAside(at fsx.Ref, create func(temp fsx.Ref) error) error {
	switch d := slot.Dir; {
	case !d.isAppendOnly():
	case slot.Old != nil:
		return errAppendOnly
	case !d.tree.disk.Pretends():
		return nameTaken(d.change(func() error { return create(at) }))
	}
	return slot.Dir.tree.stager.Aside(at.FD,
		func(temp fsx.Ref) error { return slot.Dir.change(func() error { return create(temp) }) },
		func(temp fsx.Ref) error { return slot.swapIn(at, temp) })
}

// swapIn renames temp over what the name held when it was judged. A name that
// was free then is not replaced, nor a file that has changed, unless any may be overwritten.
func (slot Slot) swapIn(at, temp fsx.Ref) (err error) {
	t := slot.Dir.tree
	replaces := slot.Old != nil && !slot.Old.IsDir()
	if existing := &t.policy.Existing; replaces && (existing.KeepNewer || !existing.Overwrite && slot.Old.IsFile()) {
		if now, err := at.Describe(); err == nil && now.Mtime != slot.Old.Mtime {
			return problem.NameTaken
		}
	}
	exchanged := false
	if replaces {
		t.inodes.rememberLinks(slot.Old)
		t.noteUnlinking(slot.Old)
		err = slot.Dir.backUp(at, slot.Old, backup.Replaced)
	} else if slot.Old != nil {
		if exchanged = slot.exchangeWithDir(at, temp); !exchanged {
			err = slot.Clear()
		}
	}
	if err == nil && !exchanged {
		err = nameTaken(os.NewSyscallError("rename to", slot.Dir.change(func() error { return t.disk.Rename(temp, at, replaces) })))
	}
	if err == nil && slot.Old != nil {
		t.manifest.Forget(slot.Dir, slot.Name)
		t.log.Count(func(s *event.Summary) { s.Replaced++ })
	}
	return err
}

// exchangeWithDir puts temp in a directory's place in one step. If it reports false, nothing has changed.
func (slot Slot) exchangeWithDir(at, temp fsx.Ref) bool {
	d, t := slot.Dir, slot.Dir.tree
	if slot.MayGoLater == nil || !slot.MayGoLater() || t.disk.Pretends() || d.change(func() error { return t.disk.Exchange(temp, at) }) != nil {
		return false
	}
	aside := t.stager.Name(at.FD) // not a staged directory's, which the next run would clear unasked
	if t.disk.Rename(temp, aside, false) != nil {
		return t.disk.Exchange(temp, at) != nil
	}
	slot.SetAside(aside.Name)
	return true
}

func nameTaken(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return problem.NameTaken
	}
	return err
}
