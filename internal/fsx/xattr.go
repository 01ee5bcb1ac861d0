package fsx

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The extended attributes in which Linux keeps POSIX ACLs.
const (
	AccessACL  = "system.posix_acl_access"
	DefaultACL = "system.posix_acl_default"
)

// Xattr is one extended attribute.
type Xattr struct{ Name, Value string }

func (r Ref) procPath() string { return ProcPath(r.FD) + "/" + r.Name }

// Xattrs returns the attributes that the user may see, sorted by name. A
// filesystem without attributes has none.
func (r Ref) Xattrs() ([]Xattr, error) {
	names, err := readSized(r.listXattrs)
	if err == unix.EOPNOTSUPP || err == unix.ENOSYS {
		return nil, nil
	}
	if err != nil || names == "" {
		return nil, err
	}
	var attrs []Xattr
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		value, err := readSized(func(buf []byte) (int, error) { return r.getXattr(name, buf) })
		if err == unix.ENODATA { // removed meanwhile
			continue
		}
		if err != nil {
			return nil, err
		}
		attrs = append(attrs, Xattr{name, value})
	}
	slices.SortFunc(attrs, func(a, b Xattr) int { return strings.Compare(a.Name, b.Name) })
	return attrs, nil
}

// readSized asks for the size first, which settles the usual, empty case in one call.
func readSized(read func([]byte) (int, error)) (string, error) {
	var buf []byte
	for {
		n, err := read(buf)
		switch {
		case err == unix.EINTR, err == unix.ERANGE && buf != nil: // it grew meanwhile
			buf = nil
		case err != nil:
			return "", err
		case n <= len(buf):
			return string(buf[:n]), nil
		default:
			buf = make([]byte, n)
		}
	}
}

func (r Ref) listXattrs(buf []byte) (int, error) {
	if r.Name == "" {
		return unix.Flistxattr(r.FD, buf)
	}
	n, err := listxattrat(r.FD, r.Name, r.atFlags(), buf)
	if err != unix.ENOSYS && err != unix.EPERM {
		return n, err
	}
	if r.Follow {
		n, err = unix.Listxattr(r.procPath(), buf)
	} else {
		n, err = unix.Llistxattr(r.procPath(), buf)
	}
	return n, withoutProc(err)
}

func (r Ref) getXattr(name string, buf []byte) (n int, err error) {
	switch {
	case r.Name == "":
		return unix.Fgetxattr(r.FD, name, buf)
	case r.Follow:
		n, err = unix.Getxattr(r.procPath(), name, buf)
	default:
		n, err = unix.Lgetxattr(r.procPath(), name, buf)
	}
	if withoutProc(err) != err {
		return 0, unix.ENODATA
	}
	return n, err
}

// SetXattr sets one attribute, never through a symlink.
func (r Ref) SetXattr(attr Xattr) error {
	return Retry(func() error {
		if r.Name == "" {
			return unix.Fsetxattr(r.FD, attr.Name, []byte(attr.Value), 0)
		}
		return withoutProc(unix.Lsetxattr(r.procPath(), attr.Name, []byte(attr.Value), 0))
	})
}

// RemoveXattr removes one attribute if it is there, never through a symlink.
func (r Ref) RemoveXattr(name string) error {
	err := Retry(func() error {
		if r.Name == "" {
			return unix.Fremovexattr(r.FD, name)
		}
		return withoutProc(unix.Lremovexattr(r.procPath(), name))
	})
	if err == unix.ENODATA {
		return nil
	}
	return err
}

// FindXattr returns the position of the named attribute, or -1.
func FindXattr(attrs []Xattr, name string) int {
	return slices.IndexFunc(attrs, func(a Xattr) bool { return a.Name == name })
}
