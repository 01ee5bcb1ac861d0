// Package meta is what an inode has beside its content, as plain values: how
// two sets of metadata differ, and the best that a copy can have. It makes no
// system calls.
package meta

import (
	"slices"
	"strings"
)

// Bits of a mode.
const (
	Permissions = 0o7777
	SetID       = 0o6000
)

// Meta is the metadata of one inode.
type Meta struct {
	Mode         uint32 // with the type bits
	UID, GID     uint32
	Atime, Mtime Time
	Xattrs       []Xattr // sorted, ACLs included; copies point at it, so never changed in place
	// Ignored is what a copy may have in any way.
	Ignored Aspects
}

// Aspects is a set of kinds of metadata.
type Aspects uint8

// The kinds of metadata. The access time is copied, but Diff does not compare it.
const (
	Owner Aspects = 1 << iota
	Group
	Mode
	Mtime
	ACL
	Xattrs
	HardLinks
	Atime
)

func (a Aspects) String() string {
	var names []string
	for i, name := range [...]string{"owner", "group", "mode", "mtime", "ACL", "xattrs", "hard links", "atime"} {
		if a&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// If returns the aspects if the condition holds, and otherwise none.
func (a Aspects) If(condition bool) Aspects {
	if condition {
		return a
	}
	return 0
}

// Diff returns the aspects in which a copy, have, differs from m.
func (m Meta) Diff(have Meta) Aspects {
	diff := Owner.If(m.UID != have.UID) | Group.If(m.GID != have.GID) | Mtime.If(m.Mtime != have.Mtime) |
		Mode.If(TypeOf(m.Mode) != Symlink && m.Mode&Permissions != have.Mode&Permissions)
	for _, attr := range m.Xattrs {
		diff |= attr.Aspect().If(!slices.Contains(have.Xattrs, attr) && !attr.isDispensable(have.Xattrs))
	}
	for _, attr := range have.Xattrs {
		diff |= attr.Aspect().If(!attr.IsGivenBySystem() && FindXattr(m.Xattrs, attr.Name) < 0)
	}
	return diff &^ m.Ignored
}

// Over fills in the ignored aspects from the copy, so that they need no change.
func (m Meta) Over(have Meta) Meta {
	if m.Ignored&Owner != 0 {
		m.UID = have.UID
	}
	if m.Ignored&Group != 0 {
		m.GID = have.GID
	}
	if m.Ignored&Mtime != 0 {
		m.Mtime = have.Mtime
	}
	if m.Ignored&(ACL|Xattrs) != 0 && len(m.Xattrs)+len(have.Xattrs) > 0 {
		isIgnored := func(attr Xattr) bool { return attr.Aspect()&m.Ignored != 0 }
		m.Xattrs = slices.DeleteFunc(slices.Clone(m.Xattrs), isIgnored)
		for _, attr := range have.Xattrs {
			if isIgnored(attr) {
				m.Xattrs = append(m.Xattrs, attr)
			}
		}
		SortXattrs(m.Xattrs)
	}
	return m
}
