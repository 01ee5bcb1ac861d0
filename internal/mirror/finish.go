package mirror

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// finish takes a file from the engine: it checks that the source held still,
// sets the metadata, and passes the file on to be published.
func (w *worker) finish(c *fileCopy) {
	if w.stopped() {
		c.drop()
		w.end(c.task)
		return
	}
	if c.direct && errors.Is(c.result.Err, unix.EINVAL) && w.sourceSteady(c) == nil {
		w.warnBuffered(c)
		c.buffered = true
		c.drop()
		w.retry(c.task)
		return
	}
	if err := w.checkSource(c); err != nil {
		c.drop()
		w.failSource(c.task, "read", err)
		return
	}
	c.closeSource()

	err := c.result.Err
	if err == nil && !c.dir.fs.kind.IsNative() {
		err = c.out.pushOut() // first, because late writes would move the mtime
	}
	if err == nil {
		err = w.applyToStaged(c)
	}
	switch {
	case err != nil:
		c.drop()
		w.failDest(c.task, "write", err)
	case w.opts.Fsync:
		w.addToBatch(c)
	default:
		w.publishCopy(c)
	}
}

// checkSource returns what went wrong on the source's side, if anything, and
// leaves the task with the source's hash if one is needed.
func (w *worker) checkSource(c *fileCopy) error {
	var call *os.SyscallError
	var err error
	switch copyErr := c.result.Err; {
	case errors.Is(copyErr, io.ErrUnexpectedEOF):
		err = errUnsized
	case errors.As(copyErr, &call) && call.Syscall == "read":
		err = copyErr
	case copyErr != nil:
		return nil
	case w.opts.AcceptChanges:
		return w.takeHash(c)
	default:
		if err = w.checkEnd(c); err == nil {
			err = w.takeHash(c)
		}
	}
	// Last, so that it covers every read; and a change explains any other trouble.
	if changed := w.sourceSteady(c); changed != nil {
		return changed
	}
	return err
}

func (w *worker) sourceSteady(c *fileCopy) error {
	now, err := fsx.FD(c.src).Stat()
	if err == nil && !fsx.Steady(&c.stat, &now) {
		return errChanged
	}
	return os.NewSyscallError("stat", err)
}

// checkEnd looks for data past the stated size, on filesystems that can have any.
func (w *worker) checkEnd(c *fileCopy) error {
	kind, known := w.sourceKinds[c.stat.Dev]
	if !known {
		kind = fsx.FilesystemOf(c.src)
		w.sourceKinds[c.stat.Dev] = kind
	}
	if kind.IsNative() || c.unsized {
		return nil
	}
	if err := c.leaveDirect(); err != nil {
		return err
	}
	var probe [1]byte
	var n int
	err := fsx.Retry(func() (err error) { n, err = unix.Pread(c.src, probe[:], c.size); return err })
	if n > 0 {
		return errUnsized
	}
	return os.NewSyscallError("read", err)
}

func (c *fileCopy) leaveDirect() error {
	if !c.direct {
		return nil
	}
	return os.NewSyscallError("fcntl", fsx.ClearDirect(c.src))
}

// takeHash reads a sparse file again, in full: a hash that shared the copy's
// map of holes would share its mistakes.
func (w *worker) takeHash(c *fileCopy) (err error) {
	switch {
	case !w.needsHash():
		return nil
	case c.stream != nil:
		c.sum = c.stream.Sum()
	default:
		if err = c.leaveDirect(); err == nil {
			c.sum, _, err = w.hasher.File(w.ctx, c.src, false)
		}
	}
	c.hashed = err == nil
	return err
}
