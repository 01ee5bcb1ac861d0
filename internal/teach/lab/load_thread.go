package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

const (
	request      = "GET / HTTP/1.1\r\nHost: lab\r\n\r\n"
	patienceMsec = 10_000
)

// loadThread keeps one request outstanding on each of its connections.
type loadThread struct {
	loadPlan
	server  netip.AddrPort
	poller  int
	clients []client
	buf     []byte
}

type client struct {
	fd       int // or -1
	sent     time.Time
	received int // of the answer so far
}

func newLoadThread(ctx context.Context, plan loadPlan, server netip.AddrPort, connections int) (t *loadThread, err error) {
	t = &loadThread{loadPlan: plan, server: server, buf: make([]byte, 256<<10)}
	if t.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	for i := range connections {
		t.clients = append(t.clients, client{fd: -1})
		if err := cmp.Or(ctx.Err(), t.connect(i)); err != nil {
			t.close()
			return nil, err
		}
	}
	return t, nil
}

// connect gives a client a new connection, in place of any that it has.
func (t *loadThread) connect(i int) (err error) {
	c := &t.clients[i]
	c.hangUp()
	if c.fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return os.NewSyscallError("socket", err)
	}
	return errors.Join(
		// Closing then resets, and leaves no port in TIME_WAIT for the next connection.
		unix.SetsockoptLinger(c.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		os.NewSyscallError("connect", unix.Connect(c.fd, &unix.SockaddrInet4{Port: int(t.server.Port()), Addr: t.server.Addr().As4()})),
		unix.EpollCtl(t.poller, unix.EPOLL_CTL_ADD, c.fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}))
}

// run sends requests until the end, waits for the last answers, and notes how long each took.
func (t *loadThread) run(ctx context.Context, end time.Time, times *latencies) error {
	for i := range t.clients {
		if err := t.send(i); err != nil {
			return err
		}
	}
	events := make([]unix.EpollEvent, 256)
	for outstanding := len(t.clients); outstanding > 0 && ctx.Err() == nil; {
		n, err := unix.EpollWait(t.poller, events, patienceMsec)
		if n == 0 {
			err = unix.ETIMEDOUT
		}
		if err != nil && err != unix.EINTR {
			return os.NewSyscallError("epoll_wait", err)
		}
		for _, event := range events[:max(n, 0)] {
			c := &t.clients[event.Fd]
			complete, err := t.receive(c)
			if complete {
				now := time.Now()
				times.add(now.Sub(c.sent))
				if now.Before(end) {
					err = t.send(int(event.Fd))
				} else {
					outstanding--
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (t *loadThread) send(i int) error {
	c := &t.clients[i]
	used := c.received > 0
	c.sent, c.received = time.Now(), 0
	if t.shortLived && used {
		if err := t.connect(i); err != nil {
			return err
		}
	}
	return whole("write", len(request))(unix.Write(c.fd, []byte(request)))
}

// receive checks every byte, so that a wrong answer never counts as a fast one.
func (t *loadThread) receive(c *client) (complete bool, err error) {
	n, err := unix.Read(c.fd, t.buf)
	if err != nil {
		return false, os.NewSyscallError("read", err)
	}
	if n == 0 || !bytes.HasPrefix(t.answer[c.received:], t.buf[:n]) {
		return false, errors.New("the server closed a connection, or gave a wrong answer")
	}
	c.received += n
	return c.received == len(t.answer), nil
}

func (c *client) hangUp() {
	if c.fd >= 0 {
		fsx.Close(c.fd)
		c.fd = -1
	}
}

func (t *loadThread) close() {
	for i := range t.clients {
		t.clients[i].hangUp()
	}
	fsx.Close(t.poller)
}
