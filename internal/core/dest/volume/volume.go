// Package volume knows what each filesystem of a destination can do. It changes no file.
package volume

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Volume is one of the filesystems that the destination lies on.
type Volume struct {
	Device    uint64
	Kind      fsx.Filesystem
	mount     fsx.Mount // read only for kinds that are not native
	FatLike   bool
	NeedsName atomic.Bool // it cannot make a file without a name
	FlushFD   int         // opened before any write, so that syncfs sees all errors; -1 if not needed

	whole, failed atomic.Bool // see flushing.go

	learn    sync.Once
	learned  atomic.Bool
	traits   plan.Traits
	NewOwner uint32 // of the files that the run makes
}

// New describes the filesystem that fd lies on.
func New(fd int) *Volume {
	v := &Volume{Kind: fsx.FilesystemOf(fd), FlushFD: -1}
	if !v.Kind.IsNative() {
		v.mount = fsx.MountOf(fd)
		v.FatLike = slices.Contains([]string{"vfat", "msdos", "exfat", "fuseblk"}, v.mount.Type)
	}
	// Without /proc, older kernels could not give an unnamed file its name.
	v.NeedsName.Store(!v.Kind.IsNative() && v.Kind != unix.OVERLAYFS_SUPER_MAGIC || !fsx.HaveProc())
	return v
}

// MayFoldIn reports whether two names in the open directory might mean one entry.
func (v *Volume) MayFoldIn(dir int) bool {
	if !v.Kind.IsNative() {
		return true
	}
	const casefold = 0x40000000 // FS_CASEFOLD_FL
	flags, err := unix.IoctlGetUint32(dir, unix.FS_IOC_GETFLAGS)
	return err == nil && flags&casefold != 0
}

// MayFold reports whether the filesystem of a directory might take two names for one.
func MayFold(dir int) bool {
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return true
	}
	defer fsx.Close(fd)
	return New(fd).MayFoldIn(fd)
}

// KeepsStat reports that a change of owner, mode or time that succeeds has taken effect.
func (v *Volume) KeepsStat() bool {
	return v.Kind.IsNative() || v.learned.Load() && !v.traits.Guessed && v.traits.Unkept == 0 && v.traits.Precision == 1
}

// Set finds them by device.
type Set struct {
	// OpenUnnamed makes a file without a name in a directory. Only a run that flushes needs it.
	OpenUnnamed func(dir int) (int, error)

	mu       sync.Mutex
	byDevice map[uint64]*Volume
}

// Of returns the volume of an open directory, which is on the device.
func (s *Set) Of(dir int, device uint64, willFlush bool) (*Volume, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.byDevice[device]; v != nil {
		return v, nil
	}
	v := New(dir)
	v.Device = device
	if willFlush {
		if err := v.prepareToFlush(dir, s.OpenUnnamed); err != nil {
			return nil, err
		}
	}
	if s.byDevice == nil {
		s.byDevice = map[uint64]*Volume{}
	}
	s.byDevice[device] = v
	return v, nil
}

// Close frees the descriptors.
func (s *Set) Close() {
	for _, v := range s.byDevice {
		if v.FlushFD >= 0 {
			fsx.Close(v.FlushFD)
		}
	}
}

func (v *Volume) guess() plan.Traits {
	traits := plan.Traits{Native: v.Kind.IsNative(), Learned: true, Guessed: true, Precision: 1, MaySquash: v.Kind.IsNFS()}
	switch {
	case v.Kind.IsSMB() && !v.mount.HasUnixExtensions():
		traits.Unkept, traits.Precision = meta.Owner|meta.Group|meta.Mode, 100
	case !v.FatLike:
	case v.Kind == unix.MSDOS_SUPER_MAGIC:
		traits.Unkept, traits.Precision = ^meta.Mtime, 2e9
	case v.Kind.IsFUSE():
		traits.Unkept, traits.Precision = ^meta.Mtime, 1e9
	default:
		traits.Unkept, traits.Precision = ^meta.Mtime, 1e7
	}
	return traits
}

// MayCompress reports whether a file could take less room than its bytes. Of a
// file server, or of ZFS, only trying tells.
func (v *Volume) MayCompress(fd int) bool {
	if !v.Kind.IsNative() {
		return !v.FatLike
	}
	const compressed = 0x4 // FS_COMPR_FL
	flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	return v.Kind != unix.EXT4_SUPER_MAGIC && (flags&compressed != 0 || strings.Contains(fsx.MountOf(fd).Options, "compress"))
}

// Traits returns what is known without asking.
func (v *Volume) Traits() plan.Traits {
	if v.learned.Load() {
		return v.traits
	}
	return plan.Traits{Native: v.Kind.IsNative()}
}

// Learn guesses the traits from the kind, once, and lets probe correct them and say who owns new files.
func (v *Volume) Learn(probe func(*plan.Traits) (owner uint32)) {
	v.learn.Do(func() {
		v.traits = v.guess()
		v.NewOwner = probe(&v.traits)
		v.learned.Store(true)
	})
}

// All is for when no goroutine adds any.
func (s *Set) All() iter.Seq[*Volume] { return maps.Values(s.byDevice) }
