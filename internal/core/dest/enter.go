package dest

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Each function here that returns a Dir leaves it open and held, for the caller
// to call EndUse and Release. It holds its parent until then. Unless it is given a
// plan, it gets back the mode that it was found with.

// OpenRoot starts a pass over the tree.
func (w *Writer) OpenRoot() (*Dir, error) {
	t := w.tree
	t.root = &Dir{tree: t, name: ".", fd: t.rootFD, users: 1, foreign: t.cfg.Root.IsForeign}
	if t.rootFD < 0 {
		t.root.state = WouldCreate
	} else if t.created {
		t.root.state = Created
	}
	return t.root, t.root.begin()
}

func (d *Dir) child(name string, state State) *Dir {
	child := &Dir{tree: d.tree, parent: d, name: name, depth: d.depth + 1, state: state, stagedAbove: d.stagedAbove}
	if d.wasStaged {
		child.stagedAbove = d
	}
	return child
}

// OpenDir opens a directory that exists.
func (d *Dir) OpenDir(name string) (*Dir, error) {
	child := d.child(name, Existing)
	return child, os.NewSyscallError("open", child.begin())
}

// OpenSetAside opens a directory that lies under a temporary name. Rules, backups and messages go by the name that it had.
func (d *Dir) OpenSetAside(name, temp string) (*Dir, error) {
	child := d.child(name, Existing)
	child.setAside = temp
	return child, os.NewSyscallError("open", child.begin())
}

// MissingDir stands for a directory that is not there, and that this pass does not make.
func (d *Dir) MissingDir(name string) (*Dir, error) {
	child := d.child(name, WouldCreate)
	return child, child.begin()
}

// MakeDir makes a directory under a name that is free.
func (d *Dir) MakeDir(name string, mode uint32) (*Dir, error) {
	t := d.tree
	err := d.With(func(fd int) error {
		return d.change(func() error { return t.disk.MakeDir(fsx.At(fd, name), mode) })
	})
	child := d.child(name, Created)
	switch {
	case err == disk.ErrDry:
		child.state = WouldCreate
	case err == unix.EEXIST && (t.cfg.Concurrent || t.places.AboveOutputs.Has(d, name)):
		child.state = Existing // another run was quicker, or this one has made it for its manifest
	case err != nil:
		return nil, os.NewSyscallError("mkdir", err)
	}
	return child, child.begin()
}

// begin opens the directory and learns how it is.
func (d *Dir) begin() error {
	if d.state == WouldCreate {
		d.takeAfterParent()
	} else if err := d.examine(); err != nil {
		return err
	}
	d.newMode = d.found.Meta().NewMode(d.tree.umask)
	d.want = meta.Meta{Mode: d.found.Stat.Mode, Ignored: ^meta.Mode}
	d.Hold()
	if d.parent != nil {
		d.parent.Hold()
	}
	return nil
}

func (d *Dir) examine() error {
	t := d.tree
	var sealedMode uint32
	fd, err := d.open()
	if err == unix.EACCES {
		if sealedMode = d.unseal(); sealedMode != 0 {
			fd, err = d.open()
		}
	}
	if err != nil {
		return err
	}

	if d.found, err = t.inspect(fsx.FD(fd)); err == nil {
		d.fs, err = t.volumes.Of(fd, d.found.Stat.ID.Dev, t.flusher.On)
	}
	if err != nil {
		d.EndUse()
		return err
	}
	if d.state == Existing {
		d.noteFound()
	}
	d.mode, d.inherits, d.mayFold = d.found.Stat.Mode, meta.FindXattr(d.found.Xattrs, meta.DefaultACL) >= 0, d.fs.MayFoldIn(fd)
	if sealedMode != 0 {
		d.found.Stat.Mode = sealedMode
	}
	if sealedMode != 0 || d.mode&unix.S_IXUSR == 0 && t.policy.User.UID != 0 {
		d.touch()
	}
	return nil
}

// unseal lets the owner open the directory, and returns its mode before that, or 0 if it could not.
func (d *Dir) unseal() (mode uint32) {
	_ = d.parent.With(func(parent int) error {
		ref := fsx.At(parent, d.nameOnDisk())
		if st, err := ref.Stat(); err == nil && d.tree.disk.SetMode(ref, st.Mode|0o700) == nil {
			mode = st.Mode
		}
		return nil
	})
	return mode
}

// takeAfterParent gives a directory that is not there the ways of the nearest one that is.
func (d *Dir) takeAfterParent() {
	d.fd, d.users = -1, d.users+1
	d.found = plan.Inode{Stat: meta.Stat{Mode: uint32(meta.Directory)}, Known: plan.Xattrs}
	if d.parent != nil {
		d.fs, d.mayFold = d.parent.fs, d.parent.mayFold
		return
	}
	d.fs = volume.New(d.tree.places.Root.Place.Base)
	d.mayFold = !d.fs.Kind.IsNative()
}

// IsMountRoot reports whether the open directory is the top of a mount.
func (d *Dir) IsMountRoot() bool {
	mounted, _ := fsx.FD(d.fd).IsMountPoint()
	return mounted
}

// IsOnNewDevice reports a directory on another device than its parent.
func (d *Dir) IsOnNewDevice() bool { return d.parent != nil && d.fs != d.parent.fs }

// HoldsLinks reports whether its filesystem is of a kind that has hard links.
func (d *Dir) HoldsLinks() bool { return !d.fs.FatLike }

// Unsettable returns the metadata of the open directory that nobody here can set.
func (d *Dir) Unsettable() (fixed meta.Aspects) {
	if d.state != Existing || d.parent != nil && !d.IsOnNewDevice() {
		return 0
	}
	user := d.tree.policy.User
	if user.MayChown && d.fs.Kind.IsNFS() {
		traits := d.Traits(true)
		user.MayChown, user.UID = traits.Unkept&meta.Owner == 0, d.fs.NewOwner
	}
	if !user.MayChown && d.found.Stat.UID != user.UID {
		return ^meta.Aspects(0)
	}
	return meta.Mtime.If(d.fs.FatLike && d.IsMountRoot())
}

// Follow gives the open directory its plan. The metadata is set when its last hold goes.
func (d *Dir) Follow(p *plan.DirectoryPlan) {
	t := d.tree
	d.want, d.repair, d.hasPlan = p.Want, p.Shortfall != 0, true
	if d.repair || d.state != Existing {
		d.touched = true
		d.noteUnflushed("")
	}
	if allowed := d.mode & p.AllowedMeanwhile; allowed != d.mode && t.disk.SetMode(fsx.FD(d.fd), allowed) == nil {
		d.mode = allowed
	}
	if t.places.AboveOutputs.Has(d, "") {
		d.touch()
		d.Hold()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.outputs = append(t.outputs, d)
	}
}

// Restore says what the directory gets back if this pass changes it.
func (d *Dir) Restore(want meta.Meta) { d.want = want }

// HasSourceTime reports a directory that an earlier run completed, and in
// which no temporary entry has been made since.
func (d *Dir) HasSourceTime() bool { return !d.foreign && d.found.Stat.Mtime == d.want.Mtime }
