package meta

import (
	"encoding/binary"
	"slices"
)

// nfs4ACL is an ordered list in which the first entry that speaks of a right
// decides it. RFC 7530, section 6, defines it.
type nfs4ACL []nfs4Entry

type nfs4Entry struct {
	kind, flags, mask uint32
	who               string
}

const (
	nfs4Allow, nfs4Deny = 0, 1

	nfs4Inherited   = 0x3 // by new files, or by new directories
	nfs4InheritOnly = 0x8

	nfs4Owner, nfs4Group, nfs4Everyone = "OWNER@", "GROUP@", "EVERYONE@"
)

// readNFS4ACL reads the attribute: a count, then for each entry its type,
// flags, mask and a padded name, all big-endian. A damaged one denies everything.
func readNFS4ACL(value string) (acl nfs4ACL) {
	const countSize, fixedSize = 4, 16
	for rest := []byte(value)[min(len(value), countSize):]; len(rest) > 0; {
		if len(rest) < fixedSize || int(binary.BigEndian.Uint32(rest[12:])) > len(rest)-fixedSize {
			return nfs4ACL{{kind: nfs4Deny, mask: ^uint32(0)}}
		}
		field := func(i int) uint32 { return binary.BigEndian.Uint32(rest[4*i:]) }
		end := fixedSize + int(field(3))
		acl = append(acl, nfs4Entry{field(0), field(1), field(2), string(rest[fixedSize:end])})
		rest = rest[min(len(rest), (end+3)&^3):]
	}
	return acl
}

func (e nfs4Entry) isNamed() bool {
	return e.who != nfs4Owner && e.who != nfs4Group && e.who != nfs4Everyone
}

// bits turns the mask's read, write and execute rights into those of a mode.
func (e nfs4Entry) bits() uint32 { return e.mask&0x1<<2 | e.mask&0x2 | e.mask&0x20>>5 }

// repeatsMode reports the ACL that a server makes up for a file that has none.
func (acl nfs4ACL) repeatsMode() bool {
	return !slices.ContainsFunc(acl, func(e nfs4Entry) bool { return e.isNamed() || e.flags&nfs4Inherited != 0 })
}

// safeBits returns the most that a plain mode may give the group and the others.
func (acl nfs4ACL) safeBits() (group, others uint32) {
	return acl.surelyGranted(nfs4Group), acl.surelyGranted(nfs4Everyone)
}

// surelyGranted returns the rights of every member of a class. Anyone whom an
// entry denies by name may be one.
func (acl nfs4ACL) surelyGranted(class string) (granted uint32) {
	var denied uint32
	for _, e := range acl {
		applies := e.who == class || e.who == nfs4Everyone
		switch {
		case e.flags&nfs4InheritOnly != 0:
		case e.kind == nfs4Allow && applies:
			granted |= e.bits() &^ denied
		case e.kind == nfs4Deny && (applies || e.isNamed()):
			denied |= e.bits()
		}
	}
	return granted
}
