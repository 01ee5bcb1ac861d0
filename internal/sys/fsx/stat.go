package fsx

import (
	"errors"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
)

// ErrNotRegular says that something else has taken a regular file's place.
var ErrNotRegular = errors.New("no longer a regular file")

// ID identifies an inode.
type ID = meta.ID

// IDOf returns the inode that st describes.
func IDOf(st *unix.Stat_t) ID { return ID{Dev: st.Dev, Ino: st.Ino} }

// Type returns the S_IFMT bits.
func Type(st *unix.Stat_t) uint32 { return st.Mode & unix.S_IFMT }

// IsDir reports a directory.
func IsDir(st *unix.Stat_t) bool { return Type(st) == unix.S_IFDIR }

// IsRegular reports a regular file.
func IsRegular(st *unix.Stat_t) bool { return Type(st) == unix.S_IFREG }

// IsSymlink reports a symbolic link.
func IsSymlink(st *unix.Stat_t) bool { return Type(st) == unix.S_IFLNK }

// TypeName names an entry's type for people.
func TypeName(st *unix.Stat_t) string { return meta.TypeOf(st.Mode).String() }

func portableTime(t unix.Timespec) meta.Time { return meta.Time{Sec: t.Sec, Nsec: t.Nsec} }

func statxTime(t unix.StatxTimestamp) meta.Time { return meta.Time{Sec: t.Sec, Nsec: int64(t.Nsec)} }

// Timespec returns a time in the kernel's form.
func Timespec(t meta.Time) unix.Timespec { return unix.Timespec{Sec: t.Sec, Nsec: t.Nsec} }

// Portable returns a stat in the form that is the same on every architecture.
func Portable(st *unix.Stat_t) meta.Stat {
	return meta.Stat{
		ID: IDOf(st), Mode: st.Mode, UID: st.Uid, GID: st.Gid, Links: uint32(st.Nlink), Size: st.Size, Blocks: st.Blocks, Rdev: st.Rdev,
		Atime: portableTime(st.Atim), Mtime: portableTime(st.Mtim), Ctime: portableTime(st.Ctim),
	}
}

// Describe is Stat in the portable form.
func (r Ref) Describe() (meta.Stat, error) {
	st, err := r.Stat()
	return Portable(&st), err
}

// DescribeAfresh is Describe that makes a network filesystem ask its server.
func (r Ref) DescribeAfresh() (meta.Stat, error) {
	var stx unix.Statx_t
	err := Retry(func() error {
		return unix.Statx(r.FD, r.Name, r.atFlags()|unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &stx)
	})
	if err != nil {
		return meta.Stat{}, err
	}
	return meta.Stat{
		ID:   ID{Dev: unix.Mkdev(stx.Dev_major, stx.Dev_minor), Ino: stx.Ino},
		Mode: uint32(stx.Mode), UID: stx.Uid, GID: stx.Gid, Links: stx.Nlink, Size: int64(stx.Size), Blocks: int64(stx.Blocks),
		Rdev:  unix.Mkdev(stx.Rdev_major, stx.Rdev_minor),
		Atime: statxTime(stx.Atime), Mtime: statxTime(stx.Mtime), Ctime: statxTime(stx.Ctime),
	}, nil
}

// Meta returns all the metadata of the inode.
func (r Ref) Meta() (meta.Meta, error) {
	st, err := r.Describe()
	if err != nil {
		return meta.Meta{}, err
	}
	xattrs, err := r.Xattrs()
	return st.Meta(xattrs), err
}

// Born returns when the inode was made, or zero if its filesystem does not say.
func (r Ref) Born() meta.Time {
	if stx, err := r.statx(unix.STATX_BTIME); err == nil && stx.Mask&unix.STATX_BTIME != 0 {
		return statxTime(stx.Btime)
	}
	return meta.Time{}
}

// Now reads the coarse clock, which is the one that dates files.
func Now() meta.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // cannot fail
	return portableTime(now)
}

// IsAppendOnly reports an inode with chattr's "a" flag. Such a directory takes new names, and gives none up.
func (r Ref) IsAppendOnly() bool {
	stx, err := r.statx(0)
	return err == nil && stx.Attributes&unix.STATX_ATTR_APPEND != 0
}
