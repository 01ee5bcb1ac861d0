// Package slowmount starts and stops ringsync-slowfs, which stands in for a
// file server in benchmarks. It must not import go-fuse; that program says why.
package slowmount

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// What this package and the server agree on.
const (
	Program = "ringsync-slowfs"
	Ready   = "ready"              // the line that it prints once mounted
	Delay   = 2 * time.Millisecond // before each answer
)

// Mount is a running server.
type Mount struct {
	Dir string

	server *exec.Cmd
	input  io.Closer // the server unmounts when this closes, so also if we are killed
}

// New makes the directory dir, and shows backing there.
func New(backing, dir string) (*Mount, error) {
	program, err := findProgram()
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	var complaint strings.Builder
	m := &Mount{Dir: dir, server: exec.Command(program, backing, dir)}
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
	if line != Ready+"\n" {
		_ = m.Close()
		reason, _, _ := strings.Cut(complaint.String(), "\n")
		return nil, fmt.Errorf("cannot mount a FUSE filesystem, which needs /dev/fuse, and root or fusermount3 (%s)", reason)
	}
	return m, nil
}

func findProgram() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, place := range []string{filepath.Join(filepath.Dir(self), Program), Program} {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", errors.New(Program + " is neither beside ringsync nor in PATH; in ringsync's source, run 'go install ./cmd/" + Program + "'")
}

// Close unmounts, and waits for the server to end.
func (m *Mount) Close() error {
	_ = m.input.Close()
	if err := m.server.Wait(); err != nil { // a server that died has left its mount
		return Detach(m.Dir)
	}
	return nil
}

// Detach unmounts dir, even while it is in use.
func Detach(dir string) error {
	err := unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	if errors.Is(err, unix.EPERM) {
		return exec.Command("fusermount3", "-uz", dir).Run()
	}
	return os.NewSyscallError("umount", err)
}
