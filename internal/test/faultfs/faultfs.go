// Package faultfs is a FUSE filesystem for tests. It shows a real directory,
// and fails, lies or stalls when told to.
package faultfs

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ringsync/internal/test/testenv"
)

// Op is one request from the kernel.
type Op struct {
	Name   string // "read", "write", "rename" and so on
	Entry  string // for requests that name one
	Offset int64
}

// Fault is what to do to a request. The zero value lets it through.
type Fault struct {
	Errno   syscall.Errno
	Short   bool // a read or write moves about half of its bytes
	Corrupt bool // a read or write flips a bit and says nothing
	AllHole bool // a seek finds no data
}

// FS is a mounted filesystem.
type FS struct {
	fuse.RawFileSystem
	// Dir is the mount point, and Backing the directory that it shows.
	Dir, Backing string

	mu   sync.Mutex
	rule func(Op) Fault
}

// Mount shows a new, empty directory until the test ends. Nothing is cached,
// so every call reaches the rule.
func Mount(t testing.TB) *FS {
	t.Helper()
	top := testenv.PublicTempDir(t)
	f := &FS{Dir: filepath.Join(top, "mount"), Backing: filepath.Join(top, "backing")}
	testenv.Check(t, os.Mkdir(f.Dir, 0o777))
	testenv.Check(t, os.Mkdir(f.Backing, 0o777))
	root, err := fs.NewLoopbackRoot(f.Backing)
	testenv.Check(t, err)

	var never time.Duration
	opts := &fs.Options{EntryTimeout: &never, AttrTimeout: &never, NegativeTimeout: &never, NullPermissions: true}
	opts.DirectMount, opts.DisabledCapabilities = true, fuse.CAP_PASSTHROUGH
	opts.DisableReadDirPlus, opts.DisableSplice = true, true
	f.RawFileSystem = fs.NewNodeFS(root, opts)
	server, err := fuse.NewServer(f, f.Dir, &opts.MountOptions)
	if err != nil {
		testenv.Skip(t, "needs FUSE: "+err.Error())
	}
	go server.Serve()
	testenv.Check(t, server.WaitMount())
	t.Cleanup(func() {
		f.Set(nil)
		testenv.Check(t, server.Unmount())
	})
	return f
}

// Set installs the rule that judges each request, one at a time; nil removes it.
func (f *FS) Set(rule func(Op) Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rule = rule
}

// Always returns a rule that gives every request of one kind the same fault.
func Always(name string, fault Fault) func(Op) Fault {
	return func(op Op) Fault {
		if op.Name != name {
			return Fault{}
		}
		return fault
	}
}

func (f *FS) judge(op Op) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rule == nil {
		return Fault{}
	}
	return f.rule(op)
}

func (f *FS) unless(name, entry string, serve func() fuse.Status) fuse.Status {
	if fault := f.judge(Op{Name: name, Entry: entry}); fault.Errno != 0 {
		return fuse.Status(fault.Errno)
	}
	return serve()
}
