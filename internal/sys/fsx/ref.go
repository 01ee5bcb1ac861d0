package fsx

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// Ref points at an inode: a name in an open directory, or with no name the
// open file itself. A symlink is meant as itself unless Follow is set.
type Ref struct {
	FD     int
	Name   string
	Follow bool
}

// FD refers to an open file.
func FD(fd int) Ref { return Ref{FD: fd} }

// At refers to a name in an open directory.
func At(dir int, name string) Ref { return Ref{FD: dir, Name: name} }

// Path refers to what a path leads to, following symlinks.
func Path(path string) Ref { return Ref{FD: unix.AT_FDCWD, Name: path, Follow: true} }

func (r Ref) atFlags() int {
	if r.Follow {
		return 0
	}
	return unix.AT_SYMLINK_NOFOLLOW
}

// ProcPath names an open descriptor, for calls that take only paths.
func ProcPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Stat returns the inode's state.
func (r Ref) Stat() (st unix.Stat_t, err error) {
	err = Retry(func() error {
		if r.Name == "" {
			return unix.Fstat(r.FD, &st)
		}
		return fstatat(r.FD, r.Name, &st, r.atFlags())
	})
	return st, err
}

// Chown sets owner and group; -1 leaves one alone.
func (r Ref) Chown(uid, gid int) error {
	return Retry(func() error {
		if r.Name == "" {
			return unix.Fchown(r.FD, uid, gid)
		}
		return unix.Fchownat(r.FD, r.Name, uid, gid, r.atFlags())
	})
}

// Chmod sets the mode bits.
func (r Ref) Chmod(mode uint32) error {
	if r.Name == "" {
		return Retry(func() error { return unix.Fchmod(r.FD, mode) })
	}
	err := Retry(func() error { return unix.Fchmodat(r.FD, r.Name, mode, r.atFlags()) })
	if err != unix.EOPNOTSUPP && err != unix.EPERM {
		return err
	}
	// Before Linux 6.6, chmod always follows a symlink. Pin the inode first.
	fd, err := Open(r.FD, r.Name, unix.O_PATH, 0, r.Follow)
	if err != nil {
		return err
	}
	defer Close(fd)
	if st, err := FD(fd).Stat(); err != nil || IsSymlink(&st) {
		return unix.ELOOP
	}
	err = Retry(func() error { return unix.Chmod(ProcPath(fd), mode) })
	if err == unix.ENOENT { // no /proc, but the entry was no symlink a moment ago
		return Retry(func() error { return unix.Fchmodat(r.FD, r.Name, mode, 0) })
	}
	return err
}

// HaveProc reports whether ProcPath works.
func HaveProc() bool { return unix.Access("/proc/self/fd", unix.F_OK) == nil }

// SetTimes sets the access and modification times.
func (r Ref) SetTimes(atime, mtime unix.Timespec) error {
	times := [2]unix.Timespec{atime, mtime}
	return Retry(func() error {
		if r.Name == "" {
			return futimens(r.FD, &times)
		}
		return unix.UtimesNanoAt(r.FD, r.Name, times[:], r.atFlags())
	})
}

// TimePrecision spoils a scratch file's times to learn how finely its
// filesystem stores them, in nanoseconds. It is 0 if they are not kept.
func (r Ref) TimePrecision() int64 {
	// The last instant of an odd second loses all that any rounding can take.
	latest := unix.Timespec{Sec: 1_500_000_001, Nsec: 999_999_999}
	if r.SetTimes(latest, latest) != nil {
		return 0
	}
	st, err := r.Stat()
	if lost := latest.Nano() - st.Mtim.Nano(); err == nil && lost >= 0 && lost < 2e9 {
		return lost + 1
	}
	return 0
}

// Readlink returns a symlink's target.
func (r Ref) Readlink() (string, error) {
	var buf [unix.PathMax]byte
	var n int
	err := Retry(func() (err error) {
		n, err = unix.Readlinkat(r.FD, r.Name, buf[:])
		return err
	})
	return string(buf[:max(n, 0)]), err
}

// Unlink removes the name, which is an empty directory if isDir is set.
func (r Ref) Unlink(isDir bool) error {
	flags := 0
	if isDir {
		flags = unix.AT_REMOVEDIR
	}
	return Retry(func() error { return unix.Unlinkat(r.FD, r.Name, flags) })
}

// Mkdir makes a directory under the name.
func (r Ref) Mkdir(mode uint32) error {
	return Retry(func() error { return unix.Mkdirat(r.FD, r.Name, mode) })
}

// LinkTo gives the inode another name, which must not exist. For an open file,
// kernels before 6.10 answer ordinary users with ENOENT; use ByProc there.
func (r Ref) LinkTo(to Ref) error {
	flags := 0
	if r.Name == "" {
		flags = unix.AT_EMPTY_PATH
	} else if r.Follow {
		flags = unix.AT_SYMLINK_FOLLOW
	}
	return Retry(func() error { return unix.Linkat(r.FD, r.Name, to.FD, to.Name, flags) })
}

// ByProc refers to an open file by its name in /proc.
func ByProc(fd int) Ref { return Path(ProcPath(fd)) }

// RenameTo changes the name. Unless replace is set, the new one must not exist.
func (r Ref) RenameTo(to Ref, replace bool) error {
	if !replace {
		err := Retry(func() error { return unix.Renameat2(r.FD, r.Name, to.FD, to.Name, unix.RENAME_NOREPLACE) })
		if err != unix.EINVAL && err != unix.ENOSYS {
			return err
		}
		// The filesystem cannot promise it, so look first.
		if _, err := to.Stat(); err == nil {
			return unix.EEXIST
		} else if err != unix.ENOENT {
			return err
		}
	}
	return Retry(func() error { return unix.Renameat(r.FD, r.Name, to.FD, to.Name) })
}

func (r Ref) statx(mask int) (stx unix.Statx_t, err error) {
	err = Retry(func() error {
		return unix.Statx(r.FD, r.Name, r.atFlags()|unix.AT_EMPTY_PATH|unix.AT_NO_AUTOMOUNT, mask, &stx)
	})
	return stx, err
}

// IsMountPoint reports whether something is mounted here, bind mounts included.
func (r Ref) IsMountPoint() (bool, error) {
	stx, err := r.statx(0)
	if err == nil && stx.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return false, errMountsUnknown
	}
	return stx.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err
}

// IsLostAndFound reports the directory that fsck keeps at a filesystem's root.
func IsLostAndFound(dir int, name string) bool {
	if name != "lost+found" {
		return false
	}
	atRoot, _ := FD(dir).IsMountPoint()
	return atRoot
}
