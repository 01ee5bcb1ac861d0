package meta

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// Apply changes ref, whose metadata is have, towards want. What the user's
// rights or the filesystem refuse is returned as lost, and is not an error.
//
// The order matters: a new owner clears set-id bits and capabilities, user
// attributes need write permission, and an ACL rewrites the mode.
func (u User) Apply(ref fsx.Ref, want, have Meta) (lost Aspects, err error) {
	a, want := applier{ref: ref, have: have}, want.over(have)
	a.setOwner(u, want)
	a.lost |= want.Diff(a.have) & (Owner | Group)
	want = want.ownedBy(a.have.UID, a.have.GID)

	if diff := want.Diff(a.have); diff&(ACL|Xattrs) != 0 {
		meanwhile := a.have.Mode | unix.S_IWUSR
		if diff&ACL != 0 { // without its ACL, the mask would be the group's rights
			meanwhile &^= 0o077 &^ (want.Mode & 0o007)
		}
		a.setMode(meanwhile)
		a.setXattrs(want, Xattrs)
		if a.setXattrs(want, ACL); a.lost&ACL != 0 {
			want = want.WithoutACL()
		}
	}
	a.setMode(want.Mode)
	if want.Mtime != have.Mtime {
		a.try(Mtime, "utimensat", func() error { return ref.SetTimes(want.Atime, want.Mtime) })
	}
	return a.lost, a.err
}

type applier struct {
	ref       fsx.Ref
	have      Meta
	staleMode bool // the kernel has changed the mode as a side effect
	lost      Aspects
	err       error
}

func (a *applier) try(aspect Aspects, name string, call func() error) bool {
	if a.err != nil {
		return false
	}
	err := call()
	if a.isRefusal(aspect, err) {
		a.lost |= aspect
	} else {
		a.err = os.NewSyscallError(name, err)
	}
	return err == nil
}

func (a *applier) isRefusal(aspect Aspects, err error) bool {
	switch err {
	case unix.EPERM, unix.EACCES, unix.EOPNOTSUPP, unix.ENOSYS, unix.EINVAL, unix.E2BIG, unix.ERANGE, unix.EOVERFLOW:
		return true
	case unix.ENOSPC: // also how ext4 says that an inode's attributes exceed one block
		free, _, ok := fsx.Space(a.ref.FD)
		return aspect&(ACL|Xattrs) != 0 && ok && free > 1<<20
	}
	return false
}

func (a *applier) setOwner(u User, want Meta) {
	giveAway := u.MayChown && want.UID != a.have.UID
	regroup := want.GID != a.have.GID && u.mayUseGroup(want.GID)
	if !giveAway && !regroup {
		return
	}
	// The old rights must not pass, even briefly, to the new group.
	a.setMode(a.have.Mode & (want.Mode | 0o700))
	switch {
	case giveAway && a.try(0, "chown", func() error { return a.ref.Chown(int(want.UID), int(want.GID)) }):
		a.have.UID, a.have.GID = want.UID, want.GID
	case regroup && a.try(0, "chown", func() error { return a.ref.Chown(-1, int(want.GID)) }):
		a.have.GID = want.GID
	default:
		return
	}
	a.staleMode = a.have.Mode&(unix.S_ISUID|unix.S_ISGID) != 0
	a.have.Xattrs = slices.DeleteFunc(slices.Clone(a.have.Xattrs), func(attr fsx.Xattr) bool {
		return attr.Name == "security.capability"
	})
}

func (a *applier) setMode(mode uint32) {
	if a.have.isSymlink() || !a.staleMode && mode&permissions == a.have.Mode&permissions {
		return
	}
	if a.try(Mode, "chmod", func() error { return a.ref.Chmod(mode & permissions) }) {
		a.have.Mode, a.staleMode = a.have.Mode&^permissions|mode&permissions, false
	}
}

func (a *applier) setXattrs(want Meta, aspect Aspects) {
	for _, attr := range a.have.Xattrs {
		if aspectOf(attr) == aspect && !isLabel(attr) && fsx.FindXattr(want.Xattrs, attr.Name) < 0 {
			a.try(aspect, "removexattr", func() error { return a.ref.RemoveXattr(attr.Name) })
		}
	}
	for _, attr := range want.Xattrs {
		if aspectOf(attr) == aspect && !slices.Contains(a.have.Xattrs, attr) {
			a.try(aspect, "setxattr", func() error { return a.ref.SetXattr(attr) })
			a.staleMode = a.staleMode || aspect == ACL
		}
	}
}
