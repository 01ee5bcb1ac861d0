package meta

import "slices"

// WithMode returns the metadata after a chmod, which also rewrites the entries of an ACL that the mode shows.
func (m Meta) WithMode(mode uint32) Meta {
	m.Mode = mode
	i := FindXattr(m.Xattrs, AccessACL)
	if i < 0 {
		return m
	}
	acl := posixACL(m.Xattrs[i].Value)
	_, masked := acl.rights(aclMask)
	changed := []byte(acl)
	for tag, at := range acl.entries() {
		switch {
		case tag == aclOwner:
			changed[at] = byte(mode >> 6 & 0o7)
		case tag == aclMask, tag == aclOwningGroup && !masked:
			changed[at] = byte(mode >> 3 & 0o7)
		case tag == aclOthers:
			changed[at] = byte(mode & 0o7)
		}
	}
	m.Xattrs = slices.Clone(m.Xattrs)
	m.Xattrs[i].Value = string(changed)
	return m
}
