// Package slowmount shows a directory through a FUSE mount that is slow to
// answer, as a file server is. The server is a process of its own.
package slowmount

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Flag makes ringsync-bench call Serve.
	Flag = "--slow-mount"
	// Delay comes before each answer.
	Delay = 2 * time.Millisecond

	ready = "ready" // the line that the server prints once mounted
)

// Mount is a running server.
type Mount struct {
	Dir string

	server *exec.Cmd
	input  io.Closer // the server unmounts when this closes, so also if we are killed
}

// New makes the directory dir, and shows backing there. The program is the path of ringsync-bench.
func New(program, backing, dir string) (*Mount, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	var complaint strings.Builder
	m := &Mount{Dir: dir, server: exec.Command(program, Flag, backing, dir)}
	m.server.Args[0] = "ringsync-bench" // for ps, since the path may be /proc/self/exe
	m.server.Stderr = &complaint
	m.server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // it must outlive a signal to its clients' group
	output, err := m.server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if m.input, err = m.server.StdinPipe(); err != nil {
		return nil, err
	}
	if err := m.server.Start(); err != nil {
		return nil, err
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	if line != ready+"\n" {
		_ = m.Close()
		reason, _, _ := strings.Cut(complaint.String(), "\n")
		return nil, fmt.Errorf("cannot mount a FUSE filesystem, which needs /dev/fuse, and root or fusermount3 (%s)", reason)
	}
	return m, nil
}

// Close unmounts, and waits for the server to end.
func (m *Mount) Close() error {
	_ = m.input.Close()
	if err := m.server.Wait(); err != nil { // a server that died has left its mount
		return detach(m.Dir)
	}
	return nil
}

// detach unmounts dir, even while it is in use.
func detach(dir string) error {
	err := unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	if errors.Is(err, unix.EPERM) {
		return exec.Command("fusermount3", "-uz", dir).Run()
	}
	return os.NewSyscallError("umount", err)
}
