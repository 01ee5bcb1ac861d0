// Package serve is one small server written twice. epoll.go is told when a
// socket is ready, and then does the work; uring.go asks for the work, and is
// told when it is done. Each is a loop on one thread, and all else is shared.
// proxy_epoll.go and proxy_uring.go are a TCP proxy, written in the same two ways.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// Options choose a server.
type Options struct {
	Model, Protocol  string
	Addr             netip.AddrPort
	SQPoll, ZeroCopy bool
	PerCore          bool
	Forward          int // a port of 127.0.0.1 to be a proxy for, in place of answering

	FileSize int    // of a file to answer with; 0 for a greeting
	Via      string // how epoll sends it: sendfile, the default, or splice
	Scratch  string // the directory to make it in
}

// Counts may be read while the server runs.
type Counts struct {
	Requests    atomic.Int64 // answered; for echo and a proxy, pieces received
	Syscalls    atomic.Int64 // made by the loop
	Connections atomic.Int64 // open now
	// ZeroCopyRefused says that the server has gone over to plain sends.
	ZeroCopyRefused atomic.Bool
}

// base is what both servers start from.
type base struct {
	Options
	counts   *Counts
	file     *staticFile // or nil
	pollCore int
	listener int
	stop     int // becomes readable when it is time to
	ready    func()
}

func (o Options) check() error {
	switch {
	case o.Model != "epoll" && o.Model != "uring":
		return fmt.Errorf("--model %s: expected epoll or uring", text.Quote(o.Model))
	case o.Protocol != "echo" && o.Protocol != "http":
		return fmt.Errorf("--proto %s: expected echo or http", text.Quote(o.Protocol))
	case o.Model == "epoll" && (o.SQPoll || o.ZeroCopy):
		return errors.New("--sqpoll and --zero-copy need --model uring")
	case o.Via != "" && o.Via != "sendfile" && o.Via != "splice":
		return fmt.Errorf("--via %s: expected sendfile or splice", text.Quote(o.Via))
	case o.Via != "" && o.FileSize == 0:
		return errors.New("--via needs --file-size")
	case o.Via == "sendfile" && o.Model == "uring":
		return errors.New("io_uring has no sendfile; use --via splice")
	case o.FileSize > 0 && o.Protocol != "http":
		return errors.New("--file-size needs --proto http")
	case o.Forward != 0:
		return o.checkProxy()
	}
	return nil
}

// Run serves until ctx ends, or a loop fails. It calls listening once every loop is ready for clients.
func Run(ctx context.Context, opts Options, loops []*Loop, listening func(netip.AddrPort)) error {
	if err := opts.check(); err != nil {
		return err
	}
	shared := base{Options: opts}
	stop, signal, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stop.Close()
	defer signal.Close()
	shared.stop = int(stop.Fd())
	stopAll := func() { _, _ = signal.Write([]byte{0}) } // nobody reads it, so every loop sees it
	defer context.AfterFunc(ctx, stopAll)()
	if opts.FileSize > 0 {
		if shared.file, err = newStaticFile(opts.Scratch, opts.FileSize); err != nil {
			return err
		}
		defer fsx.Close(shared.file.fd)
	}

	addr, listeners := opts.Addr, make([]int, len(loops))
	for i := range listeners { // the first learns the port, and the others join it
		if listeners[i], addr, err = listen(addr, len(loops) > 1); err != nil {
			return fmt.Errorf("listen on %v: %w", addr, err)
		}
		defer fsx.Close(listeners[i])
	}
	var ready atomic.Int64
	shared.ready = func() {
		if ready.Add(1) == int64(len(loops)) {
			listening(addr)
		}
	}

	var threads sync.WaitGroup
	errs := make([]error, len(loops))
	for i, loop := range loops {
		threads.Go(func() {
			errs[i] = loop.run(shared, listeners[i])
			stopAll()
		})
	}
	threads.Wait()
	return cmp.Or(errs...)
}

// run never unlocks its thread. The thread then ends with the goroutine, and no other inherits its core.
func (l *Loop) run(b base, listener int) error {
	runtime.LockOSThread()
	if err := pin(l.Core); err != nil {
		return err
	}
	b.counts, b.listener, b.pollCore = &l.Counts, listener, l.PollCore
	switch {
	case b.Forward != 0 && b.Model == "uring":
		return proxyRing(b)
	case b.Forward != 0:
		return proxyEpoll(b)
	case b.Model == "uring":
		return serveRing(b)
	}
	return serveEpoll(b)
}

// listen makes a listener. Among those that share a port, the kernel spreads new connections.
func listen(addr netip.AddrPort, sharePort bool) (int, netip.AddrPort, error) {
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(addr.Port()), Addr: addr.Addr().As16()})
	if addr.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Port: int(addr.Port()), Addr: addr.Addr().As4()}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, addr, err
	}
	for _, step := range []func() error{
		func() error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) },
		func() error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) }, // connections inherit it
		func() error {
			if !sharePort {
				return nil
			}
			return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
		},
		func() error { return unix.Bind(fd, address) },
		func() error { return unix.Listen(fd, 1<<16) },
		func() (err error) { address, err = unix.Getsockname(fd); return err },
	} {
		if err := step(); err != nil {
			fsx.Close(fd)
			return -1, addr, err
		}
	}
	switch bound := address.(type) {
	case *unix.SockaddrInet4:
		addr = netip.AddrPortFrom(addr.Addr(), uint16(bound.Port))
	case *unix.SockaddrInet6:
		addr = netip.AddrPortFrom(addr.Addr(), uint16(bound.Port))
	}
	return fd, addr, nil
}
