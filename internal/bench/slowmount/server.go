package slowmount

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Serve shows backing at dir until ctx or standard input ends. It takes over the process.
func Serve(ctx context.Context, backing, dir string) error {
	// Each request sleeps in a system call. Without a processor for each, the
	// next would wait for the scheduler to take one back.
	runtime.GOMAXPROCS(256)
	debug.SetGCPercent(1000)
	syscall.Umask(0) // the kernel has applied the client's
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	server, err := mount(backing, dir)
	if err != nil {
		return err
	}
	go server.Serve()
	fmt.Println(ready)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	<-ctx.Done()
	return detach(dir)
}

func mount(backing, dir string) (*fuse.Server, error) {
	root, err := fs.NewLoopbackRoot(backing)
	if err != nil {
		return nil, err
	}
	cached := time.Second
	opts := &fs.Options{EntryTimeout: &cached, AttrTimeout: &cached, NegativeTimeout: &cached, NullPermissions: true}
	opts.MountOptions = fuse.MountOptions{
		Name:                 "ringsync-slow",
		DirectMount:          true,
		MaxBackground:        1024,
		DisableSplice:        true,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH, // or reads and writes would not come here
	}
	return fuse.NewServer(delayed{fs.NewNodeFS(root, opts)}, dir, &opts.MountOptions)
}
