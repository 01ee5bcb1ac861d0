package dest

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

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
func (w *Writer) Link(from Entry, to Slot) error {
	err := w.foreseeLink(from, to.Dir)
	if err == nil {
		err = w.with(from, func(existing fsx.Ref) error {
			return to.Dir.With(func(fd int) error { return w.linkInto(to, fsx.At(fd, to.Name), existing.LinkTo) })
		})
	}
	switch {
	case from.Snapshot > 0:
	case problem.IsErrno(err, unix.EXDEV, unix.EMLINK):
		return ErrLinkElsewhere
	case isUnsupported(err):
		return ErrNoLinks
	}
	return err
}

// foreseeLink gives a dry run the refusals that can be known without trying.
func (w *Writer) foreseeLink(from Entry, to *Dir) error {
	if !w.tree.cfg.DryRun {
		return nil
	}
	if to.fs.fatLike {
		return unix.EPERM
	}
	var here fsx.Place
	if from.Snapshot == 0 {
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
func (w *Writer) MakeSpecial(to Slot, like *plan.Inode, want meta.Meta) error {
	return to.Dir.With(func(fd int) error {
		return w.buildAside(to, fsx.At(fd, to.Name), func(temp fsx.Ref) error {
			if err := createSpecial(temp, like); err != nil {
				return err
			}
			return w.tree.applyTo(temp, want, to.Dir, to.Name)
		})
	})
}

func createSpecial(at fsx.Ref, like *plan.Inode) error {
	kind := like.Stat.Type()
	err := fsx.Retry(func() error {
		if kind == meta.Symlink {
			return unix.Symlinkat(like.LinkTarget, at.FD, at.Name)
		}
		return unix.Mknodat(at.FD, at.Name, uint32(kind)|0o600, int(like.Stat.Rdev))
	})
	switch {
	case err == unix.EPERM && kind.IsDevice():
		return problem.Because(problem.DeviceNeedsRoot, err)
	case isUnsupported(err), err == unix.EINVAL, err == unix.EIO:
		return &problem.Problem{Code: problem.TypeUnsupported, Type: kind, Err: err}
	}
	return err
}

// linkInto puts a finished inode at a name. link must make it appear whole, and
// fail if the name exists.
func (w *Writer) linkInto(slot Slot, at fsx.Ref, link func(to fsx.Ref) error) error {
	if slot.Old != nil || w.tree.cfg.DryRun {
		return w.buildAside(slot, at, link)
	}
	return nameTaken(slot.Dir.change(func() error { return link(at) }))
}

// buildAside lets create build the entry under a temporary name first, since
// only a rename can replace an entry without a gap.
func (w *Writer) buildAside(slot Slot, at fsx.Ref, create func(temp fsx.Ref) error) error {
	if w.tree.cfg.DryRun {
		return w.swapIn(slot, at, fsx.Ref{})
	}
	temp := w.tree.temps.name(at.FD)
	// Also after success: a rename between two names of one inode does nothing.
	defer func() { _ = temp.Unlink(false) }()
	if err := slot.Dir.change(func() error { return create(temp) }); err != nil {
		return err
	}
	return w.swapIn(slot, at, temp)
}

// swapIn renames temp over what the name held when it was judged. A name that
// was free then is not replaced, nor a file that has changed, if newer files stay.
func (w *Writer) swapIn(slot Slot, at, temp fsx.Ref) (err error) {
	t := w.tree
	replaces := slot.Old != nil && !slot.Old.IsDir()
	if replaces && t.policy.Existing.KeepNewer && !t.cfg.DryRun {
		if now, err := at.Describe(); err == nil && now.Mtime != slot.Old.Mtime {
			return problem.NameTaken
		}
	}
	if replaces {
		t.inodes.rememberLinks(slot.Old)
		t.noteUnlinking(slot.Old)
		err = w.backUp(slot.Dir, at, slot.Old, false)
	} else if slot.Old != nil {
		err = slot.Clear()
	}
	if err == nil && !t.cfg.DryRun {
		err = nameTaken(os.NewSyscallError("rename to", slot.Dir.change(func() error { return temp.RenameTo(at, replaces) })))
	}
	if err == nil && slot.Old != nil {
		t.manifest.forget(slot.Dir, slot.Name)
		t.log.Count(func(s *event.Summary) { s.Replaced++ })
	}
	return err
}

func nameTaken(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return problem.NameTaken
	}
	return err
}
