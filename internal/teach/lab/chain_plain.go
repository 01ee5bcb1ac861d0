package lab

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Both ways open a copy with these.
const (
	createFlags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	createMode  = 0o600
)

// copyPlainly makes one system call for each request of a chain.
func copyPlainly(s *sample, to int) (calls int, err error) {
	buf := make([]byte, s.size)
	open := func(dir int, name string, flags int) (int, error) {
		calls++
		fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC, createMode)
		return fd, os.NewSyscallError("open", err)
	}
	release := func(fd int) {
		calls++
		fsx.Close(fd) // a copy that this leaves short fails its check
	}
	copyFile := func(name string) error {
		source, err := open(s.sources, name, unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer release(source)
		target, err := open(to, name, createFlags)
		if err != nil {
			return err
		}
		defer release(target)
		calls++
		if err := whole("read", s.size)(unix.Pread(source, buf, 0)); err != nil {
			return err
		}
		calls++
		return whole("write", s.size)(unix.Pwrite(target, buf, 0))
	}
	for _, name := range s.names {
		if err := cmp.Or(s.ctx.Err(), copyFile(name)); err != nil {
			return calls, err
		}
	}
	return calls, nil
}
