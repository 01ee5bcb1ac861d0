package fsx

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Modeless remembers which devices store no modes, so that their drivers invent them:
// FAT, exFAT, NTFS through FUSE, and SMB without its Unix extensions. Any goroutine may use it.
type Modeless struct{ byDevice sync.Map }

// Is reports whether the filesystem of fd, whose st_dev is device, is one of those.
func (m *Modeless) Is(fd int, device uint64) bool {
	known, found := m.byDevice.Load(device)
	if !found {
		known = inventsModes(fd)
		m.byDevice.Store(device, known)
	}
	return known == true
}

func inventsModes(fd int) bool {
	switch kind := FilesystemOf(fd); {
	case kind.IsFUSE():
		return TypeOf(fd) == "fuseblk"
	case kind.IsSMB():
		return !MountOf(fd).HasUnixExtensions()
	default:
		return kind == unix.MSDOS_SUPER_MAGIC || kind == unix.EXFAT_SUPER_MAGIC
	}
}

// HasUnixExtensions reports an SMB mount that stores modes.
func (m Mount) HasUnixExtensions() bool {
	return slices.ContainsFunc(strings.Split(m.Options, ","), func(option string) bool {
		return option == "unix" || option == "posix" || option == "modefromsid"
	})
}

// PeekUmask is Umask for a process that may be making files meanwhile. Without /proc, it is the strictest in common use.
func PeekUmask() uint32 {
	_, rest, _ := strings.Cut(readText("/proc/self/status"), "\nUmask:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseUint(digits, 8, 32)
	if err != nil {
		return 0o077
	}
	return uint32(mask)
}
