package meta

import "slices"

// User is the rights with which metadata is applied.
type User struct {
	UID       uint32
	Groups    []uint32
	MayChown  bool // give files away, and change those of others
	MaySecure bool // set security.* attributes
	// UIDs and GIDs are those that exist in the user's namespace. No right reaches any other.
	UIDs, GIDs IDRanges
}

// IDRanges is a set of user or group numbers. With no range, it has them all.
type IDRanges []IDRange

// IDRange is Count numbers, from First on.
type IDRange struct{ First, Count uint32 }

// Has reports whether the number is in the set.
func (s IDRanges) Has(id uint32) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(r IDRange) bool { return id >= r.First && id-r.First < r.Count })
}

// MayGiveTo reports whether the user may give a file to the owner.
func (u User) MayGiveTo(uid uint32) bool { return u.MayChown && u.UIDs.Has(uid) }

// MayUseGroup reports whether the user may give a file to the group.
func (u User) MayUseGroup(gid uint32) bool {
	return (u.MayChown || slices.Contains(u.Groups, gid)) && u.GIDs.Has(gid)
}

// OwnerOfCopy returns who owns the user's copy of a file with this owner.
func (u User) OwnerOfCopy(owner uint32) uint32 {
	if u.MayGiveTo(owner) {
		return owner
	}
	return u.UID
}

// MayRead reports whether the permission bits let the user read a file.
func (u User) MayRead(st *Stat) bool {
	switch {
	case u.UID == 0:
		return true
	case u.UID == st.UID:
		return st.Mode&0o400 != 0
	case slices.Contains(u.Groups, st.GID):
		return st.Mode&0o040 != 0
	}
	return st.Mode&0o004 != 0
}

// Shortfall returns the aspects in which have falls short of the best copy of
// want that the user can make.
func (u User) Shortfall(want, have Meta) Aspects {
	want = want.Over(have)
	uid, gid := have.UID, have.GID
	if u.MayGiveTo(want.UID) {
		uid = want.UID
	}
	if u.MayUseGroup(want.GID) {
		gid = want.GID
	}
	want = want.OwnedBy(uid, gid)
	if !u.MaySecure {
		want.Xattrs, have.Xattrs = without(want.Xattrs, SecurityXattrs), without(have.Xattrs, SecurityXattrs)
	}
	return want.Diff(have)
}

// WithinRights gives up on the parts of want that the user may not set.
func (u User) WithinRights(want Meta) Meta {
	want.Ignored |= Owner.If(!u.MayChown) | Group.If(!u.MayUseGroup(want.GID))
	if !u.MaySecure {
		want.Xattrs = without(want.Xattrs, SecurityXattrs)
	}
	return want
}
