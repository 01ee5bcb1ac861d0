// Package drive puts a real filesystem on a simulated drive, which logs each
// write and flush that the kernel sends. So after one run, a test can mount
// what a power cut would have left at any moment of it. The drive has a cache
// that a cut empties: it keeps only what was followed by a flush.
package drive

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// Unwritable is text that the drive refuses to write, as if it had met a bad block.
const Unwritable = "this block cannot be written"

const (
	size  = 2 << 30
	ready = "ready"

	blankName  = "/blank" // the image before the log's first request
	imageName  = "/image"
	servedName = "/served"
	logName    = "/log"
	replayName = "/replay"
)

// Moment is a place in the drive's log. A later one is greater.
type Moment int64

// Drive is a mounted filesystem, to whose root anyone may write.
type Drive struct {
	Dir string

	t         testing.TB
	kind, top string
	device    string // the loop device that is mounted

	// These are set at the first cut.
	replayLoop string
	wholeLog   []request
}

// New makes an ext4, xfs or btrfs filesystem on a new drive.
func New(t testing.TB, kind string) *Drive { t.Helper(); return NewSlow(t, kind, 0) }

// NewSlow is New for a drive that writes at most rate bytes a second.
func NewSlow(t testing.TB, kind string, rate int64) *Drive {
	t.Helper()
	testenv.NeedRoot(t)
	d := &Drive{t: t, kind: kind, top: testenv.PublicTempDir(t)}
	d.Dir = d.top + "/" + kind
	testenv.Check(t, cmp.Or(os.Mkdir(d.Dir, 0o777), os.WriteFile(d.top+blankName, nil, 0o600), os.Truncate(d.top+blankName, size)))
	flags := map[string]string{"ext4": "-b 4096 -I 256 -N 8192 -J size=16 -E lazy_itable_init=0,lazy_journal_init=0"}[kind]
	testenv.MakeFilesystem(t, kind, append(strings.Fields(flags), d.top+blankName)...)
	testenv.Run(t, "fallocate", "--dig-holes", d.top+blankName)
	testenv.Run(t, "cp", d.top+blankName, d.top+imageName)
	d.startServer(rate)
	d.mount(testenv.LoopDevice(t, d.top+servedName+imageName))
	t.Cleanup(func() { _ = unix.Unmount(d.Dir, unix.MNT_DETACH) })
	testenv.Check(t, os.Chmod(d.Dir, 0o777))
	d.Settle()
	return d
}

func (d *Drive) startServer(rate int64) {
	server := exec.Command(ServerName, d.top, strconv.FormatInt(rate, 10))
	lifeline, err := server.StdinPipe()
	testenv.Check(d.t, err)
	out, err := server.StdoutPipe()
	testenv.Check(d.t, err)
	server.Stderr = server.Stdout
	server.SysProcAttr = &unix.SysProcAttr{Setpgid: true} // so that it outlasts a signal to the tests
	testenv.Check(d.t, server.Start())
	d.t.Cleanup(func() { _, _ = lifeline.Close(), server.Wait() })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != ready+"\n" {
		testenv.Skip(d.t, "needs FUSE: "+line)
	}
}

func (d *Drive) mount(device string) {
	d.t.Helper()
	options := map[string]string{"btrfs": "nodiscard"}[d.kind]
	if err := unix.Mount(device, d.Dir, d.kind, 0, options); err == unix.ENODEV {
		testenv.Skip(d.t, "needs a kernel with "+d.kind)
	} else {
		testenv.Check(d.t, os.NewSyscallError("mount", err))
	}
	d.device = device
}

// Settle writes out all that the filesystem holds in memory.
func (d *Drive) Settle() {
	d.t.Helper()
	testenv.Run(d.t, "sync", "-f", d.Dir)
}

// CommitJournal makes the changes of names permanent, and writes none of the files' data. The kernel may do that at
// any time, by its clock or for another program. Any goroutine may call it.
func (d *Drive) CommitJournal() error {
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if d.kind == "btrfs" { // where an fsync logs only its own file
		const startSync, waitSync = 0x80089418, 0x40089416
		return cmp.Or(unix.IoctlSetInt(int(root.Fd()), startSync, 0), unix.IoctlSetInt(int(root.Fd()), waitSync, 0))
	}
	return cmp.Or(root.Chmod(0o777), root.Sync())
}

// Now returns the present end of the log. Any goroutine may call it.
func (d *Drive) Now() Moment {
	info, err := os.Stat(d.top + logName)
	if err != nil {
		d.t.Error(err)
		return 0
	}
	return Moment(info.Size())
}

func (d *Drive) requests() []request {
	log, err := os.ReadFile(d.top + logName)
	testenv.Check(d.t, err)
	return decodeLog(log)
}

// Written counts the bytes that have reached the drive.
func (d *Drive) Written() (bytes int64) {
	for _, r := range d.requests() {
		bytes += r.Length
	}
	return bytes
}

// Changes returns each moment after from, up to to, at which a flush changed what a cut would leave.
func (d *Drive) Changes(from, to Moment) (moments []Moment) {
	written := false
	for _, r := range d.requests() {
		if r.Kind == flush && written && from < r.end && r.end <= to {
			moments = append(moments, r.end)
		}
		written = r.Kind != flush
	}
	return moments
}

// CutAt mounts at Dir what a power cut at that moment would have left. Nothing may be using the filesystem.
// What is written there later is not logged, and the next cut forgets it.
func (d *Drive) CutAt(moment Moment) {
	d.t.Helper()
	testenv.Unmount(d.t, d.Dir, d.device)
	testenv.Run(d.t, "cp", d.top+blankName, d.top+replayName)
	if d.replayLoop == "" {
		d.replayLoop, d.wholeLog = testenv.LoopDevice(d.t, d.top+replayName), d.requests()
	}
	testenv.Check(d.t, replay(d.wholeLog, moment, d.top+replayName))
	testenv.Check(d.t, forgetBlocks(d.replayLoop))
	d.mount(d.replayLoop)
}

func replay(requests []request, until Moment, path string) error {
	image, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer image.Close()
	kept := 0
	for i, r := range requests {
		if r.Kind == flush && r.end <= until {
			kept = i
		}
	}
	for _, r := range requests[:kept] {
		if err := r.applyTo(image); err != nil {
			return fmt.Errorf("replaying the log: %w", err)
		}
	}
	return nil
}

// forgetBlocks drops what the kernel has cached of a device whose file has changed.
func forgetBlocks(device string) error {
	file, err := os.Open(device)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.IoctlSetInt(int(file.Fd()), unix.BLKFLSBUF, 0)
}
