package ssh

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
)

// Each further channel starts a server of its own, which passes its standard streams
// to the first through a Unix socket. The socket has no file, so nothing stays behind.
// Anyone can see its name, which is the first half of the secret; so both ends check
// the other's user, and the first demands the whole secret.

func socketFor(secret string) (fd int, address *unix.SockaddrUnix, err error) {
	fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	return fd, &unix.SockaddrUnix{Name: "@" + mark + secret[:len(secret)/2]}, err
}

func isOwn(socket int) bool {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}

func listen(secret string) (int, error) {
	fd, address, err := socketFor(secret)
	if err != nil {
		return -1, err
	}
	if err = unix.Bind(fd, address); err == nil {
		err = unix.Listen(fd, extraChannels)
	}
	if err != nil {
		fsx.Close(fd)
	}
	return fd, err
}

// admit leaves the socket of each channel open, which keeps its server waiting until this process ends.
func admit(listener int, secret string, link *wire.Link) {
	const mostChannels = 15
	defer fsx.Close(listener)
	for admitted := 0; admitted < mostChannels; {
		var socket int
		if fsx.Retry(func() (err error) { socket, _, err = unix.Accept4(listener, unix.SOCK_CLOEXEC); return err }) != nil {
			return
		}
		in, out := takeStreams(socket, secret)
		if in == nil {
			fsx.Close(socket)
			continue
		}
		admitted++
		widen(in, out)
		link.Join(func() (io.Reader, io.WriteCloser, error) {
			_, err := io.WriteString(out, mark+"joined\n")
			return in, out, err
		})
	}
}

func takeStreams(socket int, secret string) (in, out *os.File) {
	if !isOwn(socket) {
		return nil, nil
	}
	given, control := make([]byte, len(secret)+1), make([]byte, unix.CmsgSpace(2*4))
	n, controlLength, _, _, err := unix.Recvmsg(socket, given, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, nil
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:controlLength]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) == 2 && string(given[:n]) == secret {
		return os.NewFile(uintptr(fds[0]), "channel"), os.NewFile(uintptr(fds[1]), "channel")
	}
	for _, fd := range fds {
		fsx.Close(fd)
	}
	return nil, nil
}

func handOver(secret string, in, out *os.File) error {
	socket, address, err := socketFor(secret)
	if err != nil {
		return err
	}
	defer fsx.Close(socket)
	if unix.Connect(socket, address) != nil || !isOwn(socket) {
		return errors.New("there is no such session to join")
	}
	if err := unix.Sendmsg(socket, []byte(secret), unix.UnixRights(int(in.Fd()), int(out.Fd())), nil, 0); err != nil {
		return err
	}
	_, _ = in.Close(), out.Close()
	return fsx.Retry(func() error { _, err := unix.Read(socket, make([]byte, 1)); return err })
}
