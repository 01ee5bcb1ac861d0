package lab

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/lab/serve"
)

const (
	request      = "GET / HTTP/1.1\r\nHost: lab\r\n\r\n"
	patienceMsec = 10_000
)

// load is one thread that keeps one request outstanding on each connection.
type load struct {
	poller  int
	clients []client
}

type client struct {
	fd       int
	sent     time.Time
	received int // of the answer so far
}

func newLoad(ctx context.Context, server netip.AddrPort, connections int) (l *load, err error) {
	l = &load{}
	if l.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	for len(l.clients) < connections && err == nil {
		if err = ctx.Err(); err == nil {
			err = l.connect(server)
		}
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *load) connect(server netip.AddrPort) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	l.clients = append(l.clients, client{fd: fd})
	return errors.Join(
		// Closing then resets, and leaves no port in TIME_WAIT for the next line.
		unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		os.NewSyscallError("connect", unix.Connect(fd, &unix.SockaddrInet4{Port: int(server.Port()), Addr: server.Addr().As4()})),
		unix.EpollCtl(l.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(len(l.clients) - 1)}))
}

// run sends requests for the duration, waits for the last answers, and returns how long each took.
func (l *load) run(ctx context.Context, duration time.Duration) (latencies []time.Duration, took time.Duration, err error) {
	start := time.Now()
	for i := range l.clients {
		if err := l.clients[i].send(); err != nil {
			return nil, 0, err
		}
	}
	events, buf := make([]unix.EpollEvent, 256), make([]byte, 4096)
	for outstanding := len(l.clients); outstanding > 0 && err == nil; err = ctx.Err() {
		n, err := unix.EpollWait(l.poller, events, patienceMsec)
		if n == 0 {
			err = unix.ETIMEDOUT
		}
		if err != nil && err != unix.EINTR {
			return nil, 0, os.NewSyscallError("epoll_wait", err)
		}
		for _, event := range events[:max(n, 0)] {
			c := &l.clients[event.Fd]
			complete, err := c.receive(buf)
			if complete {
				latencies = append(latencies, time.Since(c.sent))
				if took = time.Since(start); took < duration {
					err = c.send()
				} else {
					outstanding--
				}
			}
			if err != nil {
				return nil, 0, err
			}
		}
	}
	return latencies, took, err
}

func (c *client) send() error {
	c.sent, c.received = time.Now(), 0
	return whole("write", len(request))(unix.Write(c.fd, []byte(request)))
}

// receive checks every byte, so that a wrong answer never counts as a fast one.
func (c *client) receive(buf []byte) (complete bool, err error) {
	n, err := unix.Read(c.fd, buf)
	if err != nil {
		return false, os.NewSyscallError("read", err)
	}
	if expected := serve.Response[c.received:]; n == 0 || n > len(expected) || string(buf[:n]) != expected[:n] {
		return false, errors.New("the server closed a connection, or gave a wrong answer")
	}
	c.received += n
	return c.received == len(serve.Response), nil
}

func (l *load) close() {
	for _, c := range l.clients {
		fsx.Close(c.fd)
	}
	fsx.Close(l.poller)
}
