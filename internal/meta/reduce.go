package meta

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// What cannot be kept must not open a file to people whom its source shuts out.

// An ACL attribute is a version, then entries of tag (2 bytes), permissions
// (2) and id (4), all little-endian.
const (
	aclHeaderSize  = 4
	aclEntrySize   = 8
	aclOwner       = 0x01
	aclOwningGroup = 0x04
	aclMask        = 0x10
	aclOthers      = 0x20
)

// findACLEntry returns where the permissions of the first entry with the tag lie, or -1.
func findACLEntry(acl string, tag uint16) int {
	for at := aclHeaderSize; at+aclEntrySize <= len(acl); at += aclEntrySize {
		if binary.LittleEndian.Uint16([]byte(acl[at:at+2])) == tag {
			return at + 2
		}
	}
	return -1
}

// NewMode returns the permission bits that a new entry may have in the
// directory m: those of its default ACL, or with none, what umask leaves.
func (m Meta) NewMode(umask uint32) uint32 {
	i := fsx.FindXattr(m.Xattrs, fsx.DefaultACL)
	if i < 0 {
		return 0o777 &^ umask
	}
	acl := m.Xattrs[i].Value
	rights := func(tags ...uint16) uint32 {
		for _, tag := range tags {
			if at := findACLEntry(acl, tag); at >= 0 {
				return uint32(acl[at]) & 0o7
			}
		}
		return 0
	}
	return rights(aclOwner)<<6 | rights(aclMask, aclOwningGroup)<<3 | rights(aclOthers)
}

// ownedBy returns the metadata for a copy that has to live with this owner
// and group: no set-id bits, and no more for a different group than others had.
func (m Meta) ownedBy(uid, gid uint32) Meta {
	if uid != m.UID || gid != m.GID {
		m.Mode &^= unix.S_ISUID | unix.S_ISGID
	}
	if gid != m.GID {
		m = m.limitGroup(m.Mode & 0o7)
		if fsx.FindXattr(m.Xattrs, fsx.AccessACL) < 0 { // the source's group is now among the others
			m.Mode &^= 0o7 &^ (m.Mode >> 3)
		}
	}
	m.UID, m.GID = uid, gid
	return m
}

func (m Meta) limitGroup(allowed uint32) Meta {
	// With an ACL, the mode's group bits are the mask over all named users
	// and groups, and the owning group has an entry of its own.
	if i := fsx.FindXattr(m.Xattrs, fsx.AccessACL); i >= 0 {
		acl := m.Xattrs[i].Value
		if at := findACLEntry(acl, aclOwningGroup); at >= 0 && findACLEntry(acl, aclMask) >= 0 {
			limited := []byte(acl)
			limited[at] &= byte(allowed)
			m.Xattrs = slices.Clone(m.Xattrs)
			m.Xattrs[i].Value = string(limited)
			return m
		}
	}
	m.Mode &^= (0o7 &^ allowed) << 3
	return m
}

// WithoutACL returns the metadata for a copy that cannot have an ACL, where
// the mask would otherwise become the rights of the owning group.
func (m Meta) WithoutACL() Meta {
	if i := fsx.FindXattr(m.Xattrs, fsx.AccessACL); i >= 0 {
		acl := m.Xattrs[i].Value
		m.Xattrs = slices.Delete(slices.Clone(m.Xattrs), i, i+1)
		if at := findACLEntry(acl, aclOwningGroup); at >= 0 {
			return m.limitGroup(uint32(acl[at]))
		}
	}
	return m
}
