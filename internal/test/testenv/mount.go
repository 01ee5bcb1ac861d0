package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// PublicTempDir is like t.TempDir, but other users can reach it, and it is
// removed whatever modes the test leaves in it.
func PublicTempDir(t testing.TB) string {
	t.Helper()
	dir, err := newPublicDir()
	Check(t, err)
	t.Cleanup(func() { Check(t, removeAll(dir)) })
	return dir
}

// newPublicDir has a short name, since the path of a socket below it has little room.
func newPublicDir() (string, error) {
	dir, err := os.MkdirTemp("", "rs")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o777)
}

func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = exec.Command("chmod", "-R", "u+rwx", dir).Run()
	return os.RemoveAll(dir)
}

// Mount runs mount with the arguments and dir, which it makes, and unmounts it when the test ends.
func Mount(t testing.TB, dir string, args ...string) {
	t.Helper()
	NeedRoot(t)
	Check(t, os.MkdirAll(dir, 0o777))
	if out, err := exec.Command("mount", append(args, dir)...).CombinedOutput(); err != nil {
		Skip(t, "needs to mount "+strings.Join(args, " ")+": "+string(out))
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
}

// Disk is a filesystem of the test's own, on a loop device or in memory.
type Disk struct {
	Dir    string
	Device string // empty for tmpfs
	Image  string // the file that holds the device
	t      testing.TB
	kind   string
}

// NewDisk makes and mounts a filesystem: ext4, xfs, btrfs, exfat or tmpfs.
// Anyone may write to its root.
func NewDisk(t testing.TB, kind string) *Disk {
	t.Helper()
	NeedRoot(t)
	top := PublicTempDir(t)
	d := &Disk{Dir: filepath.Join(top, kind), t: t, kind: kind}
	if kind == "tmpfs" {
		Mount(t, d.Dir, "-t", "tmpfs", "-o", "size=300m", "tmpfs")
		return d
	}
	NeedTools(t, "mkfs."+kind)
	image := filepath.Join(top, "image")
	Check(t, os.WriteFile(image, nil, 0o600))
	Check(t, os.Truncate(image, 320<<20)) // the least that mkfs.xfs accepts
	d.Image, d.Device = image, LoopDevice(t, image)
	if kind == "ext4" { // or it goes on initialising itself in the background
		MakeFilesystem(t, kind, "-b", "4096", "-I", "256", "-E", "lazy_itable_init=0,lazy_journal_init=0", d.Device)
	} else {
		MakeFilesystem(t, kind, d.Device)
	}
	d.mount()
	Check(t, os.Chmod(d.Dir, 0o777))
	Run(t, "sync", "-f", d.Dir)
	return d
}

// MakeFilesystem runs mkfs. That of btrfs looks at every mounted loop device, and gives up if another test frees one just then.
func MakeFilesystem(t testing.TB, kind string, args ...string) {
	t.Helper()
	NeedTools(t, "mkfs."+kind)
	const mostTries = 50
	for tries := 1; ; tries++ {
		out, err := exec.Command("mkfs."+kind, args...).CombinedOutput()
		if err == nil {
			return
		}
		if tries == mostTries || !strings.Contains(string(out), "cannot check mount status") {
			t.Fatalf("mkfs.%s %q: %v\n%s", kind, args, err, out)
		}
	}
}

// LoopDevice shows a file as a block device until the test ends.
func LoopDevice(t testing.TB, file string) string {
	t.Helper()
	out, err := exec.Command("losetup", "--find", "--show", file).Output()
	if err != nil {
		Skip(t, "needs a loop device: "+err.Error())
	}
	device := strings.TrimSpace(string(out))
	t.Cleanup(func() { Run(t, "losetup", "--detach", device) })
	return device
}

func (d *Disk) mount() {
	if d.kind != "exfat" {
		Mount(d.t, d.Dir, "-t", d.kind, d.Device)
		return
	}
	NeedTools(d.t, "mount.exfat-fuse")
	Mount(d.t, d.Dir, "-t", "exfat-fuse", "-o", "umask=0", d.Device)
}

// Remount drops all that the kernel and the driver remember.
func (d *Disk) Remount() {
	d.t.Helper()
	Unmount(d.t, d.Dir, d.Device)
	d.mount()
}

// Unmount returns once the filesystem has let go of its device.
func Unmount(t testing.TB, dir, device string) {
	t.Helper()
	// A child that a subtest is starting may hold a descriptor for a moment.
	Await(t, dir+" to be unmounted", func() bool { return unix.Unmount(dir, 0) == nil })
	Await(t, device+" to be let go", func() bool { return isUnused(dir, device) })
}

// isUnused is false while another namespace has the filesystem, or the daemon of exFAT still writes it out.
func isUnused(dir, path string) bool {
	if filepath.Base(dir) == "exfat" {
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return !slices.ContainsFunc(commands, func(path string) bool {
			command, _ := os.ReadFile(path)
			return strings.Contains(string(command), dir)
		})
	}
	device, err := os.OpenFile(path, os.O_RDONLY|unix.O_EXCL, 0)
	return err == nil && device.Close() == nil
}

// Crash cuts the power, and mounts what is left. Nothing may be using the disk.
func (d *Disk) Crash(commitLog bool) {
	d.t.Helper()
	d.CutPower(commitLog)
	d.Remount()
}

// CutPower makes ext4 or XFS stop at once and drop what it has not written.
// With commitLog, the journal is written first, but still no data.
func (d *Disk) CutPower(commitLog bool) {
	d.t.Helper()
	const shutdown, logFlush, noLogFlush = 0x8004587d, 1, 2
	how := noLogFlush
	if commitLog {
		how = logFlush
	}
	dir, err := os.Open(d.Dir)
	Check(d.t, err)
	defer dir.Close()
	Check(d.t, unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, how))
}

// NeedWarmCache keeps any test on the machine from dropping the page cache until this one ends.
func NeedWarmCache(t testing.TB) { lockCache(t, unix.LOCK_SH) }

// WillDropCaches waits for the tests that need a warm cache, and keeps them waiting.
func WillDropCaches(t testing.TB) { lockCache(t, unix.LOCK_EX) }

func lockCache(t testing.TB, how int) {
	t.Helper()
	settings, err := os.Open("/proc/sys/vm")
	Check(t, err)
	t.Cleanup(func() { _ = settings.Close() })
	Check(t, unix.Flock(int(settings.Fd()), how))
}
