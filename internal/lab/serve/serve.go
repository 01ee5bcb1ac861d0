// Package serve is one small server written twice. epoll.go is told when a
// socket is ready, and then does the work; uring.go asks for the work, and is
// told when it is done. Both use one thread, and all else is shared.
package serve

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/text"
)

// Options choose a server.
type Options struct {
	Model, Protocol  string
	Addr             netip.AddrPort
	SQPoll, ZeroCopy bool
}

// Counts may be read while the server runs.
type Counts struct {
	Requests    atomic.Int64 // answered; for echo, pieces received
	Syscalls    atomic.Int64 // made by the loop
	Connections atomic.Int64 // open now
	// ZeroCopyRefused says that the server has gone over to plain sends.
	ZeroCopyRefused atomic.Bool
}

// base is what both servers start from.
type base struct {
	Options
	counts   *Counts
	listener int
	stop     int // becomes readable when it is time to
	ready    func()
}

// Run serves until ctx ends. It calls listening once clients can connect.
func Run(ctx context.Context, opts Options, counts *Counts, listening func(netip.AddrPort)) error {
	loop := map[string]func(base) error{"epoll": serveEpoll, "uring": serveRing}[opts.Model]
	switch {
	case loop == nil:
		return fmt.Errorf("--model %s: expected epoll or uring", text.Quote(opts.Model))
	case opts.Protocol != "echo" && opts.Protocol != "http":
		return fmt.Errorf("--proto %s: expected echo or http", text.Quote(opts.Protocol))
	case opts.Model == "epoll" && (opts.SQPoll || opts.ZeroCopy):
		return errors.New("--sqpoll and --zero-copy need --model uring")
	}
	listener, addr, err := listen(opts.Addr)
	if err != nil {
		return fmt.Errorf("listen on %v: %w", opts.Addr, err)
	}
	defer fsx.Close(listener)
	stop, signal, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stop.Close()
	defer signal.Close()
	defer context.AfterFunc(ctx, func() { _, _ = signal.Write([]byte{0}) })()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return loop(base{opts, counts, listener, int(stop.Fd()), func() { listening(addr) }})
}

func listen(addr netip.AddrPort) (int, netip.AddrPort, error) {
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
