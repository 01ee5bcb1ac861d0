package fsx

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// PathOf returns the real path of an open file. Without /proc, only a directory has one.
func PathOf(fd int) (path string, err error) {
	if path, err = os.Readlink(ProcPath(fd)); err == nil || HaveProc() {
		return path, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good: the thread gets a working directory of its own, and ends with the goroutine
		if err = unix.Unshare(unix.CLONE_FS); err == nil {
			err = unix.Fchdir(fd)
		}
		if err == nil {
			path, err = unix.Getwd()
		}
	}()
	<-done
	return path, err
}

// ChmodDir sets the mode of a directory that may be open with O_PATH. Without /proc, it must be searchable.
func ChmodDir(fd int, mode uint32) error {
	if HaveProc() {
		return ByProc(fd).Chmod(mode)
	}
	return Ref{FD: fd, Name: ".", Follow: true}.Chmod(mode)
}

// PathTo returns a path that leads to an open directory, for calls that take only paths.
func PathTo(dir int) string {
	if !HaveProc() {
		if path, err := PathOf(dir); err == nil {
			return path
		}
	}
	return ProcPath(dir)
}
