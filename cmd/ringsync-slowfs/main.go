// Command ringsync-slowfs shows a directory through a FUSE mount that answers
// each request after 2 ms, as a file server would. `ringsync bench` starts it.
// It prints "ready" once mounted, and unmounts when its standard input ends.
//
// It is not part of ringsync because importing go-fuse links the C library,
// and opens descriptors before main. Every sync would pay for that.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ringsync/internal/bench/slowmount"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage:", slowmount.Program, "DIR MOUNTPOINT")
		os.Exit(2)
	}
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(backing, dir string) error {
	// Each request sleeps in a system call. Without a processor for each, the
	// next would wait for the scheduler to take one back.
	runtime.GOMAXPROCS(256)
	debug.SetGCPercent(1000)
	syscall.Umask(0) // the kernel has applied the client's
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	server, err := mount(backing, dir)
	if err != nil {
		return err
	}
	go server.Serve()
	fmt.Println(slowmount.Ready)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	<-ctx.Done()
	return slowmount.Detach(dir)
}

func mount(backing, dir string) (*fuse.Server, error) {
	root, err := fs.NewLoopbackRoot(backing)
	if err != nil {
		return nil, err
	}
	cached := time.Second
	opts := &fs.Options{EntryTimeout: &cached, AttrTimeout: &cached, NegativeTimeout: &cached, NullPermissions: true}
	opts.MountOptions = fuse.MountOptions{
		Name:                 slowmount.Program,
		DirectMount:          true,
		MaxBackground:        1024,
		DisableSplice:        true,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH, // or reads and writes would not come here
	}
	return fuse.NewServer(delayed{fs.NewNodeFS(root, opts)}, dir, &opts.MountOptions)
}
