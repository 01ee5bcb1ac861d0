package meta

import (
	"encoding/binary"
	"iter"
	"slices"
)

// posixACL is the value of an ACL attribute: a version of 4 bytes, then entries
// of tag (2 bytes), permissions (2) and id (4), all little-endian.
type posixACL string

// The tags of its entries.
const (
	aclOwner       = 0x01
	aclNamedUser   = 0x02
	aclOwningGroup = 0x04
	aclNamedGroup  = 0x08
	aclMask        = 0x10
	aclOthers      = 0x20
)

// entries yields the tag of each entry, and where its permissions lie.
func (acl posixACL) entries() iter.Seq2[byte, int] {
	const headerSize, entrySize = 4, 8
	return func(yield func(byte, int) bool) {
		for at := headerSize; at+entrySize <= len(acl); at += entrySize {
			if !yield(acl[at], at+2) {
				return
			}
		}
	}
}

// rights returns the permissions that every entry with the tag grants.
func (acl posixACL) rights(wanted byte) (bits uint32, found bool) {
	bits = 0o7
	for tag, at := range acl.entries() {
		if tag == wanted {
			bits, found = bits&uint32(acl[at]), true
		}
	}
	return bits, found
}

// mode returns the permission bits that a file with this ACL shows.
func (acl posixACL) mode() uint32 {
	owner, _ := acl.rights(aclOwner)
	others, _ := acl.rights(aclOthers)
	group, masked := acl.rights(aclMask)
	if !masked {
		group, _ = acl.rights(aclOwningGroup)
	}
	return owner<<6 | group<<3 | others
}

// limitOwningGroup reports false for an ACL that says no more than a mode.
func (acl posixACL) limitOwningGroup(allowed uint32) (posixACL, bool) {
	limited := []byte(acl)
	for tag, at := range acl.entries() {
		if tag == aclOwningGroup {
			limited[at] &= byte(allowed)
		}
	}
	_, masked := acl.rights(aclMask)
	return posixACL(limited), masked
}

// safeBits returns the most that a plain mode may give the group and the others.
// Without the ACL, whoever it names falls among those.
func (acl posixACL) safeBits() (group, others uint32) {
	group, _ = acl.rights(aclOwningGroup)
	mask, _ := acl.rights(aclMask)
	others = 0o7
	if users, named := acl.rights(aclNamedUser); named {
		group, others = group&users, users&mask
	}
	if groups, named := acl.rights(aclNamedGroup); named {
		others &= groups & mask
	}
	return group, others
}

// WithIDs returns the attribute with each user and group that it names passed through a function.
func (a Xattr) WithIDs(user, group func(uint32) uint32) Xattr {
	if NamespaceOf(a.Name) != PosixACLs {
		return a
	}
	changed := []byte(a.Value)
	for tag, at := range posixACL(a.Value).entries() {
		switch id := changed[at+2:]; tag {
		case aclNamedUser:
			binary.LittleEndian.PutUint32(id, user(binary.LittleEndian.Uint32(id)))
		case aclNamedGroup:
			binary.LittleEndian.PutUint32(id, group(binary.LittleEndian.Uint32(id)))
		}
	}
	return Xattr{a.Name, withoutRepeats(changed)}
}

// withoutRepeats merges the entries that have come to name one user or group, with the rights that all of them grant.
func withoutRepeats(acl []byte) string {
	const headerSize, entrySize = 4, 8
	merged, first := slices.Clone(acl[:min(len(acl), headerSize)]), map[string]int{}
	for tag, at := range posixACL(acl).entries() {
		who := string(tag) + string(acl[at+2:at+6])
		if earlier, repeats := first[who]; repeats {
			merged[earlier] &= acl[at]
		} else {
			first[who], merged = len(merged)+2, append(merged, acl[at-2:at-2+entrySize]...)
		}
	}
	return string(merged)
}
