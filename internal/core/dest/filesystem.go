package dest

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// filesystem is one of those that the destination lies on.
type filesystem struct {
	device    uint64
	kind      fsx.Filesystem
	mount     fsx.Mount // read only for kinds that are not native
	fatLike   bool
	needsName atomic.Bool // it cannot make a file without a name
	flushFD   int         // opened before any write, so that syncfs sees all errors; -1 if not needed

	learn    sync.Once
	learned  atomic.Bool
	traits   plan.Traits
	newOwner uint32 // of the files that the run makes
}

func newFilesystem(fd int) *filesystem {
	fs := &filesystem{kind: fsx.FilesystemOf(fd), flushFD: -1}
	if !fs.kind.IsNative() {
		fs.mount = fsx.MountOf(fd)
		fs.fatLike = slices.Contains([]string{"vfat", "msdos", "exfat", "fuseblk"}, fs.mount.Type)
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

// MayFold reports whether the filesystem of a directory might take two names for one.
func MayFold(dir int) bool {
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return true
	}
	defer fsx.Close(fd)
	return newFilesystem(fd).mayFold(fd)
}

// flushesAsWhole reports that syncfs is enough. It need not reach a FUSE or network server's disk.
func (fs *filesystem) flushesAsWhole() bool {
	return fs.kind.IsNative() || fs.fatLike && !fs.kind.IsFUSE() || fs.kind == unix.OVERLAYFS_SUPER_MAGIC
}

// keepsStat reports that a change of owner, mode or time that succeeds has taken effect.
func (fs *filesystem) keepsStat() bool {
	return fs.kind.IsNative() || fs.learned.Load() && !fs.traits.Guessed && fs.traits.Unkept == 0 && fs.traits.Precision == 1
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

// Traits returns what is known of the directory's filesystem. With learn, it
// first asks the filesystem itself, with a scratch file. A dry run may not
// write, and goes by the filesystem's type.
func (w *Writer) Traits(d *Dir, learn bool) plan.Traits {
	fs := d.fs
	if !learn && !fs.learned.Load() {
		return plan.Traits{Native: fs.kind.IsNative()}
	}
	fs.learn.Do(func() {
		fs.traits, fs.newOwner = fs.guess(), w.tree.policy.User.UID
		_ = d.With(func(fd int) error { fs.traits.Unheld |= fsx.FD(fd).UnheldXattrs(); return nil })
		if !w.tree.cfg.DryRun {
			_ = d.withScratchFile(func(file fsx.Ref) error { return fs.probe(file, w.tree.policy.User) }) // failing that, the guess stands
		}
		fs.learned.Store(true)
	})
	return fs.traits
}

func (fs *filesystem) guess() plan.Traits {
	traits := plan.Traits{Native: fs.kind.IsNative(), Learned: true, Guessed: true, Precision: 1, MaySquash: fs.kind.IsNFS()}
	isUnixOption := func(option string) bool { return option == "unix" || option == "posix" || option == "modefromsid" }
	switch {
	case fs.kind.IsSMB() && !slices.ContainsFunc(strings.Split(fs.mount.Options, ","), isUnixOption):
		traits.Unkept, traits.Precision = meta.Owner|meta.Group|meta.Mode, 100
	case !fs.fatLike:
	case fs.kind == unix.MSDOS_SUPER_MAGIC:
		traits.Unkept, traits.Precision = ^meta.Mtime, 2e9
	case fs.kind.IsFUSE():
		traits.Unkept, traits.Precision = ^meta.Mtime, 1e9
	default:
		traits.Unkept, traits.Precision = ^meta.Mtime, 1e7
	}
	return traits
}

func (fs *filesystem) probe(file fsx.Ref, user meta.User) error {
	made, err := file.Stat()
	if err != nil {
		return err
	}
	t := &fs.traits
	fs.newOwner, t.Guessed, t.Precision = made.Uid, false, file.TimePrecision()
	if t.Unkept = meta.Mtime.If(t.Precision == 0); t.Native {
		return nil
	}

	// Owner, owning group and others, which is as much as a mode says.
	const plainACL = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x04\x00\x00\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	for _, attr := range []meta.Xattr{{Name: "user.ringsync", Value: "1"}, {Name: meta.AccessACL, Value: plainACL}} {
		if err := file.SetXattr(attr); err == unix.EOPNOTSUPP || err == unix.ENOSYS {
			t.Unheld |= meta.NamespaceOf(attr.Name)
		}
	}
	after := func(err error) (st unix.Stat_t) { // zero if the change failed
		if err == nil {
			st, _ = file.Stat()
		}
		return st
	}
	t.Unkept |= meta.Mode.If(after(file.Chmod(0o641)).Mode&meta.Permissions != 0o641)
	if user.MayChown {
		t.Unkept |= (meta.Owner | meta.Group).If(after(file.Chown(1, 1)).Uid != 1)
	} else {
		t.Unkept |= meta.Group.If(t.Unkept&meta.Mode != 0)
	}
	return nil
}
