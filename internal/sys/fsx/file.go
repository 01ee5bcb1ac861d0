package fsx

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// File reads and writes at offsets of a descriptor that someone else owns. Its
// errors are those of an engine: an *os.SyscallError named "read" or "write".
type File int

// ReadAt fills buf, or returns io.EOF.
func (f File) ReadAt(buf []byte, offset int64) (done int, err error) {
	for done < len(buf) {
		switch n, err := unix.Pread(int(f), buf[done:], offset+int64(done)); {
		case err == unix.EINTR:
		case err != nil:
			return done, os.NewSyscallError("read", err)
		case n == 0:
			return done, io.EOF
		default:
			done += n
		}
	}
	return done, nil
}

// WriteAt writes all of buf, or fails.
func (f File) WriteAt(buf []byte, offset int64) (done int, err error) {
	for done < len(buf) {
		switch n, err := unix.Pwrite(int(f), buf[done:], offset+int64(done)); {
		case err == unix.EINTR:
		case err != nil:
			return done, os.NewSyscallError("write", err)
		case n == 0:
			return done, os.NewSyscallError("write", io.ErrShortWrite)
		default:
			done += n
		}
	}
	return done, nil
}

// Truncate sets the file's size.
func (f File) Truncate(size int64) error {
	return os.NewSyscallError("truncate", Retry(func() error { return unix.Ftruncate(int(f), size) }))
}
