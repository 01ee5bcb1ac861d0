package sshlab

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// Sockets that do not block are served by Go's poller, so Close interrupts their reads and writes.
const socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK

// listen takes a free port on loopback.
func listen() (listener *os.File, port int, err error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|socketFlags, 0)
	if err != nil {
		return nil, 0, os.NewSyscallError("socket", err)
	}
	err = unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err == nil { // accepted sockets inherit the option
		err = cmp.Or(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1), unix.Listen(fd, unix.SOMAXCONN))
	}
	address, nameErr := unix.Getsockname(fd)
	if err = cmp.Or(err, nameErr); err != nil {
		_ = unix.Close(fd)
		return nil, 0, os.NewSyscallError("listen on 127.0.0.1", err)
	}
	return os.NewFile(uintptr(fd), "listener"), address.(*unix.SockaddrInet4).Port, nil
}

func accept(listener *os.File) (*os.File, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var client int
	waitErr := raw.Read(func(fd uintptr) bool {
		for {
			client, _, err = unix.Accept4(int(fd), socketFlags)
			if err != unix.EINTR && err != unix.ECONNABORTED {
				return err != unix.EAGAIN
			}
		}
	})
	if err = cmp.Or(waitErr, err); err != nil {
		return nil, os.NewSyscallError("accept", err)
	}
	return os.NewFile(uintptr(client), "client"), nil
}

// socketPair returns an end for the relay, and one that blocks for sshd.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(fds[0], true) // cannot fail on a new socket
	return os.NewFile(uintptr(fds[0]), "sshd"), os.NewFile(uintptr(fds[1]), "relay"), nil
}

// closeWrite tells the peer that no more will come. It may have gone already.
func closeWrite(socket *os.File) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
	}
}
