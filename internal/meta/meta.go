// Package meta reads, compares and applies what a file has beside its content.
package meta

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

const permissions = 0o7777

// Meta is the metadata of one inode.
type Meta struct {
	Mode         uint32 // with the type bits
	UID, GID     uint32
	Atime, Mtime unix.Timespec
	Xattrs       []fsx.Xattr // sorted, ACLs included; shared, so never changed in place
	// Ignored is what a copy may have in any way.
	Ignored Aspects
}

// FromStat returns the metadata in st, which has no extended attributes.
func FromStat(st *unix.Stat_t) Meta {
	return Meta{Mode: st.Mode, UID: st.Uid, GID: st.Gid, Atime: st.Atim, Mtime: st.Mtim}
}

// Complete adds the extended attributes of ref to its stat.
func Complete(ref fsx.Ref, st *unix.Stat_t) (m Meta, err error) {
	m = FromStat(st)
	m.Xattrs, err = ref.Xattrs()
	return m, err
}

// Read returns all the metadata of ref.
func Read(ref fsx.Ref) (Meta, error) {
	st, err := ref.Stat()
	if err != nil {
		return Meta{}, err
	}
	return Complete(ref, &st)
}

// Aspects is a set of kinds of metadata.
type Aspects uint8

// The kinds of metadata. The access time is copied but never compared.
const (
	Owner Aspects = 1 << iota
	Group
	Mode
	Mtime
	ACL
	Xattrs
	HardLinks
)

func (a Aspects) String() string {
	var names []string
	for i, name := range [...]string{"owner", "group", "mode", "mtime", "ACL", "xattrs", "hard links"} {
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

func aspectOf(attr fsx.Xattr) Aspects {
	if attr.Name == fsx.AccessACL || attr.Name == fsx.DefaultACL {
		return ACL
	}
	return Xattrs
}

// isLabel reports an attribute that the system gives every new file and that
// cannot be removed. One that the source lacks is no difference.
func isLabel(attr fsx.Xattr) bool {
	return attr.Name == "security.selinux" || attr.Name == "security.SMACK64" || attr.Name == "system.nfs4_acl"
}

func (m Meta) isSymlink() bool { return m.Mode&unix.S_IFMT == unix.S_IFLNK }

// Diff returns the aspects in which a copy, have, differs from m.
func (m Meta) Diff(have Meta) Aspects {
	diff := Owner.If(m.UID != have.UID) | Group.If(m.GID != have.GID) | Mtime.If(m.Mtime != have.Mtime) |
		Mode.If(!m.isSymlink() && m.Mode&permissions != have.Mode&permissions)
	for _, attr := range m.Xattrs {
		diff |= aspectOf(attr).If(!slices.Contains(have.Xattrs, attr))
	}
	for _, attr := range have.Xattrs {
		diff |= aspectOf(attr).If(!isLabel(attr) && fsx.FindXattr(m.Xattrs, attr.Name) < 0)
	}
	return diff &^ m.Ignored
}

// over fills in the ignored aspects from the copy, so that they need no change.
func (m Meta) over(have Meta) Meta {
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
		isIgnored := func(attr fsx.Xattr) bool { return aspectOf(attr)&m.Ignored != 0 }
		m.Xattrs = slices.DeleteFunc(slices.Clone(m.Xattrs), isIgnored)
		for _, attr := range have.Xattrs {
			if isIgnored(attr) {
				m.Xattrs = append(m.Xattrs, attr)
			}
		}
		slices.SortFunc(m.Xattrs, func(a, b fsx.Xattr) int { return strings.Compare(a.Name, b.Name) })
	}
	return m
}
