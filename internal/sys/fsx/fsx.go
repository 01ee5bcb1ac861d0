// Package fsx wraps the descriptor-relative system calls that the rest of
// ringsync needs. Its errors are bare errnos: callers know the path to name.
package fsx

import (
	"cmp"
	"math/rand/v2"
	"strings"

	"golang.org/x/sys/unix"
)

// Retry repeats a call that a signal interrupted. Local filesystems restart
// by themselves, but FUSE and network ones pass Go's preemption signal on as EINTR.
func Retry(call func() error) error {
	for {
		if err := call(); err != unix.EINTR {
			return err
		}
	}
}

// Open opens name in dir, never following a symlink unless told to.
func Open(dir int, name string, flags int, mode uint32, follow bool) (fd int, err error) {
	flags |= unix.O_CLOEXEC | unix.O_NOCTTY
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	err = Retry(func() error {
		fd, err = unix.Openat(dir, name, flags, mode)
		return err
	})
	growTableAhead(fd)
	return fd, err
}

// OpenRoot opens a directory that the user named, for use as a starting point only.
func OpenRoot(path string) (int, error) {
	return Open(unix.AT_FDCWD, path, unix.O_PATH|unix.O_DIRECTORY, 0, true)
}

// Close closes a descriptor whose closing has nothing to report.
func Close(fd int) { _ = unix.Close(fd) }

// OpenDir opens the directory at a relative path of any length below root.
// Unless follow is set, no component may be a symlink.
func OpenDir(root int, path string, flags int, follow bool) (int, error) {
	if !follow && len(path) < unix.PathMax {
		how := unix.OpenHow{Flags: uint64(flags | unix.O_DIRECTORY | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
		fd, err := unix.Openat2(root, path, &how)
		denied := err == unix.ENOSYS || err == unix.EPERM && flags&unix.O_NOATIME == 0
		if !denied && err != unix.EINTR {
			return fd, err
		}
	}
	return openStepwise(root, path, flags, follow)
}

// OpenListing opens a directory of the source for reading, where the user has
// the right without changing its access time.
func OpenListing(root int, path string, follow bool) (int, error) {
	fd, err := OpenDir(root, path, unix.O_NOATIME, follow)
	if err == unix.EPERM {
		return OpenDir(root, path, unix.O_RDONLY, follow)
	}
	return fd, err
}

func openStepwise(root int, path string, flags int, follow bool) (int, error) {
	for dir := root; ; {
		name, rest, more := strings.Cut(path, "/")
		stepFlags := flags
		if more {
			stepFlags = unix.O_PATH
		}
		next, err := Open(dir, name, stepFlags|unix.O_DIRECTORY, 0, follow)
		if dir != root {
			Close(dir)
		}
		if err != nil || !more {
			return next, err
		}
		dir, path = next, rest
	}
}

// OpenContent opens for reading what was a regular file a moment ago, and
// returns its present state. It neither hangs on a FIFO put in its place nor,
// where the user has the right, changes the file's access time. O_NONBLOCK
// stays set, since only a ring takes notice of it on a regular file.
func OpenContent(dir int, name string, follow bool) (int, unix.Stat_t, error) {
	flags := unix.O_NOATIME
	fd, err := Open(dir, name, flags|unix.O_NONBLOCK, 0, follow)
	if err == unix.EPERM {
		flags = 0
		fd, err = Open(dir, name, unix.O_NONBLOCK, 0, follow)
	}
	if err == unix.EWOULDBLOCK { // someone holds a lease; wait for it to be broken
		fd, err = Open(dir, name, flags, 0, follow)
	}
	if err != nil {
		return -1, unix.Stat_t{}, err
	}
	st, err := FD(fd).Stat()
	if err == nil && !IsRegular(&st) {
		err = ErrNotRegular
	}
	if err != nil {
		Close(fd)
		return -1, st, err
	}
	return fd, st, nil
}

// OpenScratch makes a file in the directory at path that has no name, and so
// goes when it is closed.
func OpenScratch(path string) (int, error) {
	fd, err := Open(unix.AT_FDCWD, path, unix.O_TMPFILE|unix.O_RDWR, 0o600, true)
	if err != unix.EOPNOTSUPP {
		return fd, err
	}
	name := path + "/" + TempName{Owner: rand.Int64()}.String()
	if fd, err = Open(unix.AT_FDCWD, name, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, 0o600, false); err == nil {
		_ = unix.Unlink(name) // failing that, a sync to this directory removes it
	}
	return fd, err
}

// Join adds a name to a relative path, in which the root is ".".
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Within returns the path from dir down to path, if there is one. Both are
// clean and absolute.
func Within(dir, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	return cmp.Or(strings.TrimSuffix(rest, "/"), "."), ok
}

// Under puts the user's own spelling of a root in front of a relative path.
func Under(root, path string) string {
	switch {
	case path == ".":
		return root
	case root == ".":
		return path
	}
	return strings.TrimRight(root, "/") + "/" + path
}
