package meta

import "slices"

// What cannot be kept must not open a file to people whom its source shuts out.

// OwnedBy returns the metadata for a copy that has to live with this owner
// and group: no set-id bits, and no more for a different group than others had.
func (m Meta) OwnedBy(uid, gid uint32) Meta {
	if uid != m.UID || gid != m.GID {
		m.Mode &^= SetID
	}
	if gid != m.GID {
		m = m.limitGroup(m.Mode & 0o7)
		if FindXattr(m.Xattrs, AccessACL) < 0 { // the source's group is now among the others
			m.Mode &^= 0o7 &^ (m.Mode >> 3)
		}
	}
	m.UID, m.GID = uid, gid
	return m
}

func (m Meta) limitGroup(allowed uint32) Meta {
	// With an ACL, the mode's group bits are the mask over all named users
	// and groups, and the owning group has an entry of its own.
	if i := FindXattr(m.Xattrs, AccessACL); i >= 0 {
		if limited, ok := posixACL(m.Xattrs[i].Value).limitOwningGroup(allowed); ok {
			m.Xattrs = slices.Clone(m.Xattrs)
			m.Xattrs[i].Value = string(limited)
			return m
		}
	}
	m.Mode &^= (0o7 &^ allowed) << 3
	return m
}

// Without returns the metadata for a copy that cannot have some attributes.
// Where an ACL goes, the mode is narrowed so that it grants nobody more.
func (m Meta) Without(unheld Namespaces) Meta {
	for _, attr := range m.Xattrs {
		group, others := uint32(0o7), uint32(0o7)
		switch {
		case attr.Name == AccessACL && unheld&PosixACLs != 0:
			group, others = posixACL(attr.Value).safeBits()
		case attr.Name == NFS4ACL && unheld&NFS4ACLs != 0 && !attr.IsOptional():
			group, others = readNFS4ACL(attr.Value).safeBits()
		}
		m.Mode &^= 0o77 &^ (group<<3 | others)
	}
	m.Xattrs = without(m.Xattrs, unheld)
	return m
}

// NewMode returns the permission bits that a new entry may have in the
// directory m: those of its default ACL, or with none, what umask leaves.
func (m Meta) NewMode(umask uint32) uint32 {
	if i := FindXattr(m.Xattrs, DefaultACL); i >= 0 {
		return posixACL(m.Xattrs[i].Value).mode()
	}
	return 0o777 &^ umask
}
