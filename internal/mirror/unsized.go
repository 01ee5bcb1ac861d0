package mirror

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/fsx"
)

// copyToEnd copies a file that does not end where stat says, as in /proc and
// /sys. An engine needs the length beforehand.
func (w *worker) copyToEnd(c *fileCopy) engine.Result {
	result := engine.Result{Engine: "rw"}
	buf := make([]byte, 64<<10)
	result.Bytes, result.Err = io.CopyBuffer(io.MultiWriter(descriptor{w, c.out.fd}, c.stream), descriptor{w, c.src}, buf)
	c.size = result.Bytes
	return result
}

// descriptor reads and writes in sequence, with errors as an engine gives them.
type descriptor struct {
	w  *worker
	fd int
}

func (d descriptor) Read(buf []byte) (n int, err error) {
	if d.w.stopped() {
		return 0, d.w.ctx.Err()
	}
	err = fsx.Retry(func() (err error) { n, err = unix.Read(d.fd, buf); return err })
	if err == nil && n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), os.NewSyscallError("read", err)
}

func (d descriptor) Write(buf []byte) (written int, err error) {
	if pace := d.w.budget.tuning.Pace; pace != nil {
		pace(len(buf))
	}
	for n := 0; written < len(buf) && err == nil; written += max(n, 0) {
		err = fsx.Retry(func() (err error) { n, err = unix.Write(d.fd, buf[written:]); return err })
		if err == nil && n == 0 {
			err = io.ErrShortWrite
		}
	}
	return written, os.NewSyscallError("write", err)
}
