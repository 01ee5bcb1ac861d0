package fsx

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"
)

// ErrNotRegular says that something else has taken a regular file's place.
var ErrNotRegular = errors.New("no longer a regular file")

// ID identifies an inode.
type ID struct{ Dev, Ino uint64 }

// IDOf returns the inode that st describes.
func IDOf(st *unix.Stat_t) ID { return ID{st.Dev, st.Ino} }

// Type returns the S_IFMT bits.
func Type(st *unix.Stat_t) uint32 { return st.Mode & unix.S_IFMT }

// IsDir reports a directory.
func IsDir(st *unix.Stat_t) bool { return Type(st) == unix.S_IFDIR }

// IsRegular reports a regular file.
func IsRegular(st *unix.Stat_t) bool { return Type(st) == unix.S_IFREG }

// IsSymlink reports a symbolic link.
func IsSymlink(st *unix.Stat_t) bool { return Type(st) == unix.S_IFLNK }

// TypeName names an entry's type for people.
func TypeName(st *unix.Stat_t) string {
	switch Type(st) {
	case unix.S_IFREG:
		return "file"
	case unix.S_IFDIR:
		return "directory"
	case unix.S_IFLNK:
		return "symlink"
	case unix.S_IFIFO:
		return "FIFO"
	case unix.S_IFSOCK:
		return "socket"
	case unix.S_IFBLK:
		return "block device"
	}
	return "character device"
}

// CompareTimes orders two times of any date; nanoseconds in an int64 end in 2262.
func CompareTimes(a, b unix.Timespec) int {
	return cmp.Or(cmp.Compare(a.Sec, b.Sec), cmp.Compare(a.Nsec, b.Nsec))
}

// Steady reports that nothing was seen to happen to a file between two looks.
func Steady(before, after *unix.Stat_t) bool {
	return before.Size == after.Size && before.Mtim == after.Mtim && before.Ctim == after.Ctim
}
