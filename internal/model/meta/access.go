package meta

import "slices"

// A copy must not be open to anyone whom its source, or the place that it goes to, shuts out.

const (
	sticky = 0o1000
	// UnfinishedRoot is the mode of a destination that a run has made and not completed. The sticky
	// bit means nothing on a private directory, so it tells the run after a kill whose directory this is.
	UnfinishedRoot = sticky | 0o700
)

// IsUnfinishedRoot reports a directory with that mode. It may have inherited a set-group-ID bit.
func (s *Stat) IsUnfinishedRoot() bool { return s.Mode&(sticky|0o777) == UnfinishedRoot }

// OnKeptRoot returns what a destination that was there before, and has have, takes of its source's metadata m.
// It keeps its owner, group and ACLs, and its group and the others lose the rights that the source denies
// them. A sticky directory, or one that holds other people's entries, takes only the times.
func (m Meta) OnKeptRoot(have Meta, holdsOthers func() bool) Meta {
	if m.Diff(have)&^Mtime == 0 {
		return m
	}
	kept := have
	kept.Atime, kept.Mtime, kept.Ignored = m.Atime, m.Mtime, m.Ignored
	if have.Mode&sticky != 0 && m.Mode&sticky == 0 || holdsOthers() {
		return kept
	}
	allowed := m
	if m.Diff(have)&ACL != 0 {
		allowed = m.Without(PosixACLs | NFS4ACLs)
	}
	allowed = allowed.OwnedBy(have.UID, have.GID)
	kept.Xattrs = slices.Concat(without(m.Xattrs, PosixACLs|NFS4ACLs), slices.DeleteFunc(slices.Clone(have.Xattrs), func(a Xattr) bool { return a.Aspect() != ACL }))
	SortXattrs(kept.Xattrs)
	return kept.WithMode(have.Mode&^(0o77&^allowed.Mode) | m.Mode&sticky)
}

// Disarmed returns the metadata with which an entry gives no user more rights than that user has:
// a program has no set-id bits or capabilities, and a device is root's alone.
func (m Meta) Disarmed() Meta {
	switch kind := TypeOf(m.Mode); {
	case kind == File:
		m.Mode &^= SetID
		if i := FindXattr(m.Xattrs, Capabilities); i >= 0 {
			m.Xattrs = slices.Delete(slices.Clone(m.Xattrs), i, i+1)
		}
	case kind.IsDevice():
		m.UID, m.Mode, m.Xattrs = 0, m.Mode&^0o77, without(m.Xattrs, PosixACLs|NFS4ACLs)
		m.Ignored &^= Owner | ACL
	}
	return m
}

// ForInventedMode returns the mode for the copy of an entry whose filesystem stores none. old is the
// earlier copy, if any, whose mode stays. Otherwise it is that of a new entry, within newMode.
func ForInventedMode(invented uint32, old *Stat, newMode uint32) uint32 {
	switch kind := TypeOf(invented); {
	case kind == Directory && old != nil && old.IsDir():
		return old.Mode
	case old != nil && old.Type() == kind:
		return old.Mode &^ SetID
	case kind != Directory:
		newMode &^= 0o111
	}
	return invented &^ (Permissions &^ newMode)
}

// Audience is who, beside their owners, may read all of some entries. The zero value is everyone.
type Audience struct {
	hasGroup, isPrivate bool
	group               uint32
}

// Reading returns those of the audience who may also read a file, or list and enter a directory.
func (a Audience) Reading(m Meta) Audience {
	if TypeOf(m.Mode) == Directory {
		return a.allowed(m, 0o5)
	}
	return a.allowed(m, 0o4)
}

// Passing returns those of the audience who may also enter a directory.
func (a Audience) Passing(dir Meta) Audience { return a.allowed(dir, 0o1) }

func (a Audience) allowed(m Meta, rights uint32) Audience {
	switch mode := m.Without(PosixACLs | NFS4ACLs).Mode; {
	case mode>>3&rights != rights:
		a.isPrivate = true
	case mode&rights != rights:
		return a.And(Audience{hasGroup: true, group: m.GID})
	}
	return a
}

// And returns those who are in both.
func (a Audience) And(b Audience) Audience {
	a.isPrivate = a.isPrivate || b.isPrivate || a.hasGroup && b.hasGroup && a.group != b.group
	if b.hasGroup {
		a.hasGroup, a.group = true, b.group
	}
	return a
}

// Limit narrows the mode of a file that has the given group, so that nobody else may read it.
func (a Audience) Limit(mode, group uint32) uint32 {
	switch {
	case a.isPrivate, a.hasGroup && a.group != group:
		return mode &^ 0o77
	case a.hasGroup:
		return mode &^ 0o07
	}
	return mode
}
