package fsx

import (
	"errors"
	"golang.org/x/sys/unix"
)

// Filesystem is a kind of filesystem, by its statfs magic number. The zero
// value is a kind of which nothing is assumed.
type Filesystem uint32

// FilesystemOf returns the kind that fd lies on.
func FilesystemOf(fd int) Filesystem {
	st, err := statfs(fd)
	if err != nil {
		return 0
	}
	return Filesystem(st.Type)
}

func statfs(fd int) (st unix.Statfs_t, err error) {
	err = Retry(func() error { return unix.Fstatfs(fd, &st) })
	return st, err
}

// IsNative reports a local Linux filesystem. There, a file ends where stat
// says, close has no error to give, and modes, owners and hard links are kept.
func (f Filesystem) IsNative() bool {
	switch f {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}

// IsMemory reports a filesystem that has no device behind it.
func (f Filesystem) IsMemory() bool { return f == unix.TMPFS_MAGIC || f == unix.RAMFS_MAGIC }

// IsFUSE reports a filesystem served by a program.
func (f Filesystem) IsFUSE() bool { return f == unix.FUSE_SUPER_MAGIC }

// IsNFS reports the Network File System.
func (f Filesystem) IsNFS() bool { return f == unix.NFS_SUPER_MAGIC }

// IsSMB reports a Windows or Samba filesystem.
func (f Filesystem) IsSMB() bool { return f == unix.CIFS_SUPER_MAGIC || f == unix.SMB2_SUPER_MAGIC }

// MayShowOthers reports a filesystem whose files may be those of another, under other numbers.
func (f Filesystem) MayShowOthers() bool {
	return f.MayBeUnion() || f.IsNFS() || f.IsSMB() || f == unix.V9FS_MAGIC || f == unix.CEPH_SUPER_MAGIC
}

// MayRenumber reports a filesystem that may give an inode another number once nothing has it open.
func (f Filesystem) MayRenumber() bool {
	return f == unix.MSDOS_SUPER_MAGIC || f == unix.EXFAT_SUPER_MAGIC || f.IsFUSE() || f.IsSMB()
}

// MayBeUnion reports a filesystem in which one name may stand for files in several others.
func (f Filesystem) MayBeUnion() bool { return f.IsFUSE() || f == unix.OVERLAYFS_SUPER_MAGIC }

// IsKernelView reports a filesystem that shows the kernel's state and stores nothing.
func (f Filesystem) IsKernelView() bool {
	const configfs, fusectl, mqueue, rpcPipefs = 0x62656570, 0x65735543, 0x19800202, 0x67596969
	switch f {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEVPTS_SUPER_MAGIC, unix.CGROUP_SUPER_MAGIC,
		unix.CGROUP2_SUPER_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC,
		unix.SELINUX_MAGIC, unix.SMACK_MAGIC, unix.BPF_FS_MAGIC, unix.PSTOREFS_MAGIC, unix.EFIVARFS_MAGIC,
		unix.BINFMTFS_MAGIC, unix.NSFS_MAGIC, configfs, fusectl, mqueue, rpcPipefs:
		return true
	}
	return false
}

// Space returns the bytes that the user may still write beside fd, and the
// size of the filesystem. Where that is unknown, ok is false.
func Space(fd int) (free, total int64, ok bool) {
	st, err := statfs(fd)
	if unix.Geteuid() == 0 {
		st.Bavail = st.Bfree
	}
	bytes := func(blocks uint64) int64 { return int64(min(float64(blocks)*float64(st.Frsize), 1<<62)) }
	return bytes(st.Bavail), bytes(st.Blocks), err == nil && st.Blocks > 0
}

// ClearDirect turns O_DIRECT off.
func ClearDirect(fd int) error { return changeFlags(fd, 0, unix.O_DIRECT) }

// ClearNonblock turns O_NONBLOCK off.
func ClearNonblock(fd int) error { return changeFlags(fd, 0, unix.O_NONBLOCK) }

func changeFlags(fd, set, unset int) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags&^unset|set)
	}
	return err
}

// Fsync flushes one file or directory to its device.
func Fsync(fd int) error { return Retry(func() error { return unix.Fsync(fd) }) }

// Syncfs flushes the whole filesystem that fd lies on, and reports any write
// to it that has failed since fd was opened.
func Syncfs(fd int) error {
	if err := Retry(func() error { return unix.Syncfs(fd) }); err != nil {
		return err
	}
	// Filesystems without a journal write their metadata after syncfs has
	// emptied the device's own cache. One fsync empties it again.
	if err := Fsync(fd); err != unix.EINVAL {
		return err
	}
	return nil
}

// MayReflink is false for the kinds that are known to have no reflinks.
func (f Filesystem) MayReflink() bool {
	return f != unix.EXT4_SUPER_MAGIC && f != unix.F2FS_SUPER_MAGIC && f != unix.MSDOS_SUPER_MAGIC && f != unix.EXFAT_SUPER_MAGIC && !f.IsMemory() && !f.IsFUSE()
}

// IsUnsupported reports how a filesystem says that it has no hard links, symlinks or devices.
func IsUnsupported(err error) bool {
	return errors.Is(err, unix.EPERM) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENOSYS)
}
