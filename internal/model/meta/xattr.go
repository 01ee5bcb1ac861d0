package meta

import (
	"slices"
	"strings"
)

// The extended attributes that hold access control lists.
const (
	AccessACL  = "system.posix_acl_access"
	DefaultACL = "system.posix_acl_default"
	NFS4ACL    = "system.nfs4_acl"
)

// Capabilities is the attribute that gives a program some of root's rights.
const Capabilities = "security.capability"

// Xattr is one extended attribute.
type Xattr struct{ Name, Value string }

// FindXattr returns the position of the named attribute, or -1.
func FindXattr(attrs []Xattr, name string) int {
	return slices.IndexFunc(attrs, func(a Xattr) bool { return a.Name == name })
}

// SortXattrs puts attributes in the order in which Meta holds them.
func SortXattrs(attrs []Xattr) {
	slices.SortFunc(attrs, func(a, b Xattr) int { return strings.Compare(a.Name, b.Name) })
}

// Namespaces is a set of families of attributes. A filesystem holds all of a family or none.
type Namespaces uint8

// The families that a copy is expected to keep.
const (
	UserXattrs Namespaces = 1 << iota
	TrustedXattrs
	SecurityXattrs
	PosixACLs
	NFS4ACLs
)

// NamespaceOf returns 0 for an attribute that belongs to one kind of filesystem.
func NamespaceOf(name string) Namespaces {
	switch prefix, _, _ := strings.Cut(name, "."); {
	case prefix == "user":
		return UserXattrs
	case prefix == "trusted":
		return TrustedXattrs
	case prefix == "security":
		return SecurityXattrs
	case name == AccessACL, name == DefaultACL:
		return PosixACLs
	case name == NFS4ACL:
		return NFS4ACLs
	}
	return 0
}

// IsBookkeeping reports an attribute in which a filesystem stores, or shows
// again, what other calls read and set: ntfs3's $LXMOD is the mode, for example.
// Such attributes are never read, copied or removed.
func IsBookkeeping(name string) bool {
	isSystem := strings.HasPrefix(name, "system.") && NamespaceOf(name) == 0
	return isSystem || strings.HasPrefix(name, "$") || strings.HasPrefix(name, "trusted.SGI_ACL_")
}

// Aspect returns what the attribute counts as.
func (a Xattr) Aspect() Aspects {
	if NamespaceOf(a.Name)&(PosixACLs|NFS4ACLs) != 0 {
		return ACL
	}
	return Xattrs
}

// IsOptional reports an attribute that means something only on its own kind of
// filesystem: btrfs's compression property, or an NFSv4 ACL that repeats the mode.
// A copy gets it where that is possible, and is no worse without it.
func (a Xattr) IsOptional() bool {
	return NamespaceOf(a.Name) == 0 || a.Name == NFS4ACL && readNFS4ACL(a.Value).repeatsMode()
}

// isDispensable reports whether a copy with these other attributes does not need it.
func (a Xattr) isDispensable(others []Xattr) bool {
	i := FindXattr(others, a.Name)
	return a.IsOptional() && (i < 0 || a.Name == NFS4ACL && others[i].IsOptional())
}

// IsGivenBySystem reports an attribute that a new file may get by itself. It
// stays on a copy whose source lacks it.
func (a Xattr) IsGivenBySystem() bool {
	return NamespaceOf(a.Name)&^NFS4ACLs == 0 || a.Name == "security.selinux" || a.Name == "security.SMACK64"
}

func without(attrs []Xattr, unwanted Namespaces) []Xattr {
	if len(attrs) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(attrs), func(a Xattr) bool { return NamespaceOf(a.Name)&unwanted != 0 })
}
