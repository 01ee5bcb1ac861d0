package meta

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// User is the rights with which metadata is applied.
type User struct {
	// MayChown is the right to give files away.
	MayChown bool
	// maySecure is the right to set security.* attributes.
	maySecure bool
	groups    []int
}

// CurrentUser returns the rights of this process.
func CurrentUser() User {
	groups, _ := os.Getgroups()
	var caps [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0]) != nil && os.Geteuid() == 0 {
		caps[0].Effective = ^uint32(0)
	}
	return User{
		MayChown:  caps[0].Effective&(1<<unix.CAP_CHOWN) != 0,
		maySecure: caps[0].Effective&(1<<unix.CAP_SETFCAP|1<<unix.CAP_SYS_ADMIN) != 0,
		groups:    append(groups, os.Getegid()),
	}
}

func (u User) mayUseGroup(gid uint32) bool { return u.MayChown || slices.Contains(u.groups, int(gid)) }

// Shortfall returns the aspects in which have falls short of the best copy of
// want that the user can make. It changes nothing.
func (u User) Shortfall(want, have Meta) Aspects {
	want = want.over(have)
	uid, gid := have.UID, have.GID
	if u.MayChown {
		uid = want.UID
	}
	if u.mayUseGroup(want.GID) {
		gid = want.GID
	}
	want = want.ownedBy(uid, gid)
	if !u.maySecure {
		want.Xattrs, have.Xattrs = withoutSecurity(want.Xattrs), withoutSecurity(have.Xattrs)
	}
	return want.Diff(have)
}

// WithinRights gives up on the parts of want that the user may not set.
func (u User) WithinRights(want Meta) Meta {
	want.Ignored |= Owner.If(!u.MayChown) | Group.If(!u.mayUseGroup(want.GID))
	if !u.maySecure {
		want.Xattrs = withoutSecurity(want.Xattrs)
	}
	return want
}

func withoutSecurity(attrs []fsx.Xattr) []fsx.Xattr {
	return slices.DeleteFunc(slices.Clone(attrs), func(a fsx.Xattr) bool { return strings.HasPrefix(a.Name, "security.") })
}
