// Package metadata gives an inode its owner, mode, attributes and times. It makes the
// system calls itself, so only disk.Real may use it.
package metadata

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Apply changes ref, whose metadata is have, towards want, and returns what could not be kept. Unless
// the filesystem keepsStat, it may accept what it cannot store, so the result is looked at.
func Apply(ref fsx.Ref, policy *plan.Policy, want, have meta.Meta, keepsStat bool) (lost meta.Aspects, err error) {
	lost, err = change(ref, policy.User, want, have)
	if err != nil {
		return 0, err
	}
	if policy.SetsAtime(want, have) {
		a := applier{ref: ref}
		a.try(meta.Atime, "utimensat", func() error { return ref.SetTimes(fsx.Timespec(want.Atime), unix.Timespec{Nsec: unix.UTIME_OMIT}) })
		return lost | a.lost, a.err
	}
	if !policy.IsRsync() && (!keepsStat || plan.IsExtremeDate(want.Mtime)) {
		if st, err := ref.Describe(); err == nil {
			lost |= want.Diff(st.Meta(nil)) & (meta.Owner | meta.Group | meta.Mode | meta.Mtime)
		}
	}
	return lost, nil
}

// change changes ref, whose metadata is have, towards want. What the
// user's rights or the filesystem refuse is returned as lost, and is not an error.
//
// The order matters: a new owner clears set-id bits and capabilities, user
// attributes need write permission, and an ACL rewrites the mode.
func change(ref fsx.Ref, user meta.User, want, have meta.Meta) (lost meta.Aspects, err error) {
	a, want := applier{ref: ref, have: have}, want.Over(have)
	a.setOwner(user, want)
	a.lost |= want.Diff(a.have) & (meta.Owner | meta.Group)
	want = want.OwnedBy(a.have.UID, a.have.GID)

	if diff := want.Diff(a.have); diff&(meta.ACL|meta.Xattrs) != 0 {
		meanwhile := a.have.Mode | unix.S_IWUSR
		if diff&meta.ACL != 0 { // without its ACL, the mask would be the group's rights
			meanwhile &^= 0o077 &^ (want.Mode & 0o007)
		}
		a.setMode(meanwhile)
	}
	a.setXattrs(want, meta.Xattrs)
	a.setXattrs(want, meta.ACL)
	a.setMode(want.Without(a.refusedACLs).Mode)
	// Even the same time is set after a loss. The new ctime tells later runs that it was tried.
	if want.Mtime != have.Mtime || a.lost&(meta.Xattrs|meta.ACL) != 0 {
		a.setTimes(want)
	}
	return a.lost, a.err
}

type applier struct {
	ref         fsx.Ref
	have        meta.Meta
	staleMode   bool // the kernel has changed the mode as a side effect
	lost        meta.Aspects
	refusedACLs meta.Namespaces
	err         error
}

func (a *applier) try(aspect meta.Aspects, name string, call func() error) bool {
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

func (a *applier) isRefusal(aspect meta.Aspects, err error) bool {
	switch err {
	case unix.EPERM, unix.EACCES, unix.EOPNOTSUPP, unix.ENOSYS, unix.EINVAL, unix.E2BIG, unix.ERANGE, unix.EOVERFLOW:
		return true
	case unix.ENOSPC: // also how ext4 says that an inode's attributes exceed one block
		free, _, ok := fsx.Space(a.ref.FD)
		return aspect&(meta.ACL|meta.Xattrs) != 0 && ok && free > 1<<20
	}
	return false
}

func (a *applier) setOwner(user meta.User, want meta.Meta) {
	giveAway := user.MayGiveTo(want.UID) && want.UID != a.have.UID
	regroup := want.GID != a.have.GID && user.MayUseGroup(want.GID)
	if !giveAway && !regroup {
		return
	}
	if !regroup {
		want.GID = a.have.GID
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
	a.staleMode = a.have.Mode&meta.SetID != 0
	if i := meta.FindXattr(a.have.Xattrs, meta.Capabilities); i >= 0 {
		a.have.Xattrs = slices.Delete(slices.Clone(a.have.Xattrs), i, i+1)
	}
}

func (a *applier) setMode(mode uint32) {
	mode &= meta.Permissions
	if meta.TypeOf(a.have.Mode) == meta.Symlink || !a.staleMode && mode == a.have.Mode&meta.Permissions {
		return
	}
	if a.try(meta.Mode, "chmod", func() error { return a.ref.Chmod(mode) }) {
		a.have.Mode, a.staleMode = a.have.Mode&^meta.Permissions|mode, false
	}
}

func (a *applier) setXattrs(want meta.Meta, aspect meta.Aspects) {
	for _, attr := range a.have.Xattrs {
		if attr.Aspect() == aspect && !attr.IsGivenBySystem() && meta.FindXattr(want.Xattrs, attr.Name) < 0 {
			a.try(aspect, "removexattr", func() error { return a.ref.RemoveXattr(attr.Name) })
		}
	}
	for _, attr := range want.Xattrs {
		if attr.Aspect() != aspect || slices.Contains(a.have.Xattrs, attr) {
			continue
		}
		set := a.try(aspect.If(!attr.IsOptional()), "setxattr", func() error { return a.ref.SetXattr(attr) })
		switch {
		case aspect != meta.ACL || attr.Name == meta.DefaultACL:
		case set:
			a.rereadMode()
		default:
			a.refusedACLs |= meta.NamespaceOf(attr.Name)
		}
	}
}

// rereadMode avoids a needless chmod after an ACL, which some servers answer by dropping the ACL.
func (a *applier) rereadMode() {
	st, err := a.ref.Stat()
	if a.staleMode = err != nil; err == nil {
		a.have.Mode = st.Mode
	}
}

func (a *applier) setTimes(want meta.Meta) {
	atime := fsx.Timespec(want.Atime)
	if want.Ignored&meta.Atime != 0 {
		atime = unix.Timespec{Nsec: unix.UTIME_OMIT}
	}
	a.try(meta.Mtime.If(want.Mtime != a.have.Mtime), "utimensat", func() error { return a.ref.SetTimes(atime, fsx.Timespec(want.Mtime)) })
}
