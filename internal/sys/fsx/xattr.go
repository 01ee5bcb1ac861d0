package fsx

import (
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
)

func (r Ref) procPath() string {
	if r.FD == unix.AT_FDCWD {
		return r.Name
	}
	return ProcPath(r.FD) + "/" + r.Name
}

// Xattrs returns the attributes that the user may see, sorted by name, less
// the filesystem's own bookkeeping. A filesystem without attributes has none.
func (r Ref) Xattrs() (attrs []meta.Xattr, err error) {
	if n, err := r.listXattrs(nil); n == 0 && err == nil { // as for nearly every file
		return nil, nil
	}
	err = r.withoutProcToo(func(r Ref) error { attrs, err = r.xattrs(); return err })
	if err == unix.EOPNOTSUPP || err == unix.ENOSYS {
		return nil, nil
	}
	return attrs, err
}

// withoutProcToo runs a call that needs /proc to reach a name. Where there is
// none, it opens the entry instead, if that is safe.
func (r Ref) withoutProcToo(call func(Ref) error) error {
	err := call(r)
	if err != unix.ENOENT || r.Name == "" || HaveProc() {
		return err
	}
	st, err := r.Stat()
	if err != nil {
		return err
	}
	if !IsDir(&st) && !IsRegular(&st) {
		return unix.EOPNOTSUPP
	}
	fd, err := Open(r.FD, r.Name, unix.O_NONBLOCK, 0, r.Follow)
	if err != nil {
		return err
	}
	defer Close(fd)
	return call(FD(fd))
}

func (r Ref) xattrs() ([]meta.Xattr, error) {
	names, err := readSized(r.listXattrs)
	if err != nil || names == "" {
		return nil, err
	}
	var attrs []meta.Xattr
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if meta.IsBookkeeping(name) {
			continue
		}
		value, err := readSized(func(buf []byte) (int, error) { return r.getXattr(name, buf) })
		if err == unix.ENODATA || err == unix.EOPNOTSUPP { // removed meanwhile, or listed only
			continue
		}
		if err != nil {
			return nil, err
		}
		attrs = append(attrs, meta.Xattr{Name: name, Value: value})
	}
	meta.SortXattrs(attrs)
	return attrs, nil
}

// readSized asks for the size, and then for that much.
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
	if haveListxattrat() {
		if n, err := listxattrat(r.FD, r.Name, r.atFlags(), buf); err != unix.ENOSYS {
			return n, err
		}
	}
	if r.Follow {
		return unix.Listxattr(r.procPath(), buf)
	}
	return unix.Llistxattr(r.procPath(), buf)
}

func (r Ref) getXattr(name string, buf []byte) (int, error) {
	switch {
	case r.Name == "":
		return unix.Fgetxattr(r.FD, name, buf)
	case r.Follow:
		return unix.Getxattr(r.procPath(), name, buf)
	}
	return unix.Lgetxattr(r.procPath(), name, buf)
}

// SetXattr sets one attribute, never through a symlink.
func (r Ref) SetXattr(attr meta.Xattr) error {
	return r.withoutProcToo(func(r Ref) error {
		if r.Name == "" {
			return Retry(func() error { return unix.Fsetxattr(r.FD, attr.Name, []byte(attr.Value), 0) })
		}
		return Retry(func() error { return unix.Lsetxattr(r.procPath(), attr.Name, []byte(attr.Value), 0) })
	})
}

// RemoveXattr removes one attribute if it is there, never through a symlink.
func (r Ref) RemoveXattr(name string) error {
	err := r.withoutProcToo(func(r Ref) error {
		if r.Name == "" {
			return Retry(func() error { return unix.Fremovexattr(r.FD, name) })
		}
		return Retry(func() error { return unix.Lremovexattr(r.procPath(), name) })
	})
	if err == unix.ENODATA {
		return nil
	}
	return err
}

// UnheldXattrs returns the families of attributes that the filesystem refuses
// even to read. It writes nothing.
func (r Ref) UnheldXattrs() (unheld meta.Namespaces) {
	for _, name := range []string{"user.x", "trusted.x", "security.x", meta.AccessACL, meta.NFS4ACL} {
		if _, err := r.getXattr(name, nil); err == unix.EOPNOTSUPP || err == unix.ENOSYS {
			unheld |= meta.NamespaceOf(name)
		}
	}
	return unheld
}
