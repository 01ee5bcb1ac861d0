package engine

import (
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

const rwName = "rw"

// rw is blocking I/O: read a chunk, wait, write it, wait.
type rw struct {
	buf           []byte
	pace          func(int)
	pread, pwrite call
}

func openRW(opts Options) (Engine, error) {
	e, err := newRW(opts)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func newRW(opts Options) (*rw, error) {
	buf, err := fsx.MapMemory(opts.Chunk)
	if err != nil {
		return nil, err
	}
	e := &rw{buf: buf, pace: opts.Pace, pread: unix.Pread, pwrite: unix.Pwrite}
	if opts.TraceRW && opts.Trace != nil {
		e.traceCalls(opts.Trace)
	}
	return e, nil
}

func (e *rw) Copy(ctx context.Context, job Job) {
	result := Result{Engine: rwName, Err: job.begin(len(e.buf))}
	for offset, length := range job.chunks(len(e.buf)) {
		if result.Err == nil {
			result.Err = ctx.Err()
		}
		if result.Err != nil {
			break
		}
		e.pace(length)
		if result.Err = e.copyChunk(&job, offset, length); result.Err == nil {
			result.Bytes += int64(length)
			result.Err = job.wrote(offset, length)
		}
	}
	if result.Err == nil {
		result.Err = job.trimPadding()
	}
	job.Done(result)
}

// copyChunk and read loop because either call may move fewer bytes than it was asked to.
func (e *rw) copyChunk(job *Job, offset int64, length int) error {
	buf := e.buf[:job.padded(length)]
	if err := e.read(job.Src, buf, offset, length); err != nil {
		return err
	}
	clear(buf[length:])
	for written := 0; written < len(buf); {
		n, err := e.pwrite(job.Dst, buf[written:], offset+int64(written))
		switch {
		case err == unix.EINTR:
		case err != nil:
			return os.NewSyscallError("write", err)
		case n == 0:
			return os.NewSyscallError("write", io.ErrShortWrite)
		default:
			written += n
		}
	}
	return job.observe(buf[:length])
}

func (e *rw) read(fd int, buf []byte, offset int64, atLeast int) error {
	for done := 0; done < atLeast; {
		n, err := e.pread(fd, buf[done:], offset+int64(done))
		switch {
		case err == unix.EINTR:
		case err != nil:
			return os.NewSyscallError("read", err)
		case n == 0:
			return io.ErrUnexpectedEOF
		default:
			done += n
		}
	}
	return nil
}

// Drain has nothing to do: Copy returns only when its job is done.
func (e *rw) Drain() {}

func (e *rw) Close() error { return unix.Munmap(e.buf) }
