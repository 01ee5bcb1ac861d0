package drive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// ServerName is the name by which the test binary must run Serve.
const ServerName = "test-drive"

// Serve shows the image in the directory args[0] as a FUSE file, until standard input ends. args[1] is the rate.
//
// It is a process of its own, since a test that was killed while it waited for its own drive could never end.
func Serve(args []string) error {
	dir := args[0]
	rate, rateErr := strconv.ParseInt(args[1], 10, 64)
	image, imageErr := os.OpenFile(dir+imageName, os.O_RDWR, 0)
	log, logErr := os.Create(dir + logName)
	if err := cmp.Or(rateErr, imageErr, logErr, os.Mkdir(dir+servedName, 0o700)); err != nil {
		return err
	}
	options := fuse.MountOptions{DirectMount: true, MaxWrite: 1 << 20, DisableSplice: true}
	root := &fs.Inode{}
	addMedium := func(ctx context.Context) {
		root.AddChild(imageName[1:], root.NewPersistentInode(ctx, &medium{image: image, log: log, rate: rate}, fs.StableAttr{}), false)
	}
	if _, err := fs.Mount(dir+servedName, root, &fs.Options{MountOptions: options, OnAdd: addMedium}); err != nil {
		return err
	}
	fmt.Println(ready)
	_, _ = io.Copy(io.Discard, os.Stdin)
	// Force fails all later requests. Without it, this process's own exit could unmount the filesystem, and wait for them.
	return syscall.Unmount(dir+servedName, syscall.MNT_FORCE|syscall.MNT_DETACH)
}

// medium is the file under the loop device, which passes on a flush as an fsync.
type medium struct {
	fs.Inode
	image *os.File
	rate  int64

	mu  sync.Mutex // so that the log has the order of the image
	log *os.File
}

func (m *medium) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Mode, out.Size = syscall.S_IFREG|0o600, size
	return 0
}

func (m *medium) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_DIRECT_IO, 0
}

func (m *medium) Read(_ context.Context, _ fs.FileHandle, buf []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	n, err := m.image.ReadAt(buf, offset)
	return fuse.ReadResultData(buf[:n]), fs.ToErrno(err)
}

func (m *medium) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	if bytes.Contains(data, []byte(Unwritable)) {
		return 0, syscall.EIO
	}
	return uint32(len(data)), m.do(newWrite(offset, data))
}

func (m *medium) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return m.do(request{header: header{Kind: flush}})
}

func (m *medium) do(r request) syscall.Errno {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rate > 0 {
		time.Sleep(time.Duration(r.Length) * time.Second / time.Duration(m.rate))
	}
	_, err := m.log.Write(r.encode())
	return fs.ToErrno(cmp.Or(err, r.applyTo(m.image)))
}
