package mirror

import (
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
)

// filesystem is one of those that the destination lies on.
type filesystem struct {
	device    uint64
	kind      fsx.Filesystem
	fatLike   bool
	needsName atomic.Bool // it cannot make a file without a name
	flushFD   int         // opened before any write, so that syncfs sees all errors; -1 if not needed

	learn  sync.Once
	traits traits
}

// traits is what a filesystem can hold.
type traits struct {
	unkept    meta.Aspects
	precision int64 // of mtimes, in nanoseconds; 0 if they are not kept
}

func newFilesystem(fd int) *filesystem {
	fs := &filesystem{kind: fsx.FilesystemOf(fd), flushFD: -1}
	if !fs.kind.IsNative() {
		fs.fatLike = slices.Contains([]string{"vfat", "msdos", "exfat", "fuseblk"}, fsx.TypeOf(fd))
	}
	// Without /proc, older kernels could not give an unnamed file its name.
	fs.needsName.Store(!fs.kind.IsNative() && fs.kind != unix.OVERLAYFS_SUPER_MAGIC || !fsx.HaveProc())
	return fs
}

// mayFold reports whether two names in the open directory might mean one entry.
func (fs *filesystem) mayFold(dir int) bool {
	if !fs.kind.IsNative() {
		return true
	}
	const casefold = 0x40000000 // FS_CASEFOLD_FL
	flags, err := unix.IoctlGetUint32(dir, unix.FS_IOC_GETFLAGS)
	return err == nil && flags&casefold != 0
}

// filesystems finds them by device.
type filesystems struct {
	mu       sync.Mutex
	byDevice map[uint64]*filesystem
}

func (f *filesystems) of(dir int, device uint64, willFlush bool) (*filesystem, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if fs := f.byDevice[device]; fs != nil {
		return fs, nil
	}
	fs := newFilesystem(dir)
	fs.device = device
	if willFlush {
		var err error
		if fs.flushFD, err = fsx.Open(dir, ".", unix.O_RDONLY, 0, false); err != nil {
			return nil, err
		}
	}
	if f.byDevice == nil {
		f.byDevice = map[uint64]*filesystem{}
	}
	f.byDevice[device] = fs
	return fs, nil
}

func (f *filesystems) close() {
	for _, fs := range f.byDevice {
		if fs.flushFD >= 0 {
			fsx.Close(fs.flushFD)
		}
	}
}

// traitsOf asks the filesystem itself, with a scratch file, the first time it
// matters. A dry run may not write, and goes by the filesystem's type.
func (w *worker) traitsOf(d *directory) traits {
	fs := d.fs
	fs.learn.Do(func() {
		fs.traits = traits{precision: 1}
		if fs.fatLike {
			fs.traits = traits{unkept: ^meta.Mtime, precision: 1e7}
			if fs.kind == unix.MSDOS_SUPER_MAGIC {
				fs.traits.precision = 2e9
			} else if fs.kind.IsFUSE() {
				fs.traits.precision = 1e9
			}
		}
		if !w.opts.DryRun {
			_ = w.withScratchFile(d, func(file fsx.Ref) error { // failing that, the guess stands
				fs.traits = w.probe(file, fs.kind.IsNative())
				return nil
			})
		}
	})
	return fs.traits
}

func (w *worker) probe(file fsx.Ref, native bool) (t traits) {
	sticks := func(err error, check func(*unix.Stat_t) bool) bool {
		st, statErr := file.Stat()
		return err == nil && statErr == nil && check(&st)
	}
	t.precision = file.TimePrecision()
	t.unkept = meta.Mtime.If(t.precision == 0)
	if native {
		return t
	}

	// Owner, owning group and others, which is as much as a mode says.
	const plainACL = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x04\x00\x00\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	unsupported := func(err error) bool { return err == unix.EOPNOTSUPP || err == unix.ENOSYS }
	t.unkept |= meta.Xattrs.If(unsupported(file.SetXattr(fsx.Xattr{Name: "user.ringsync", Value: "1"})))
	t.unkept |= meta.ACL.If(unsupported(file.SetXattr(fsx.Xattr{Name: fsx.AccessACL, Value: plainACL})))
	t.unkept |= meta.Mode.If(!sticks(file.Chmod(0o641), func(st *unix.Stat_t) bool { return st.Mode&0o7777 == 0o641 }))
	if w.user.MayChown {
		t.unkept |= (meta.Owner | meta.Group).If(!sticks(file.Chown(1, 1), func(st *unix.Stat_t) bool { return st.Uid == 1 }))
	} else {
		t.unkept |= meta.Group.If(t.unkept&meta.Mode != 0)
	}
	return t
}
