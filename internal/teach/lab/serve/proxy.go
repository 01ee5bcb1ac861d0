package serve

import (
	"errors"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

const (
	// MaxProxied is how many clients a proxy takes at once. Each queues at most
	// four requests, so the ring never fills and no link is split.
	MaxProxied = 1000
	// pieceSize is the most that either proxy takes from a socket at once.
	pieceSize = 64 << 10
)

// proxyRoom is how many clients a proxy has descriptors for. It hangs up on any more.
func proxyRoom() int { return min(MaxProxied, fsx.SpareDescriptors()/2) }

func (o Options) checkProxy() error {
	switch {
	case !o.Addr.Addr().IsLoopback():
		return errors.New("--forward needs an --addr on loopback, such as 127.0.0.1:8080")
	case o.Forward == int(o.Addr.Port()):
		return errors.New("--forward names the proxy's own port")
	case o.SQPoll || o.ZeroCopy || o.PerCore || o.FileSize > 0:
		return errors.New("--forward does not go with --sqpoll, --zero-copy, --per-core or --file-size")
	}
	return nil
}

// dial connects to the server behind the proxy. On loopback that is over at
// once, so both proxies do it by ordinary calls.
func (b *base) dial() (fd int, ok bool) {
	b.counts.Syscalls.Add(1)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, false
	}
	b.counts.Syscalls.Add(2)
	err = errors.Join(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Connect(fd, &unix.SockaddrInet4{Port: b.Forward, Addr: [4]byte{127, 0, 0, 1}}))
	if err != nil {
		b.hangUp(fd)
		return -1, false
	}
	return fd, true
}

// admit finds a new client its connection to the server, or hangs up on it.
func (b *base) admit(client, room int) (server int, ok bool) {
	if b.counts.Connections.Load() < int64(room) {
		server, ok = b.dial()
	}
	if !ok {
		b.hangUp(client)
		return -1, false
	}
	b.counts.Connections.Add(1)
	return server, true
}

// dismiss undoes admit.
func (b *base) dismiss(one, other int) {
	b.hangUp(one)
	b.hangUp(other)
	b.counts.Connections.Add(-1)
}

func (b *base) hangUp(fd int) {
	b.counts.Syscalls.Add(1)
	fsx.Close(fd)
}

func (b *base) shutDown(fd, how int) {
	b.counts.Syscalls.Add(1)
	_ = unix.Shutdown(fd, how) // it fails on a socket that is over already
}
