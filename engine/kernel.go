package engine

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

const kernelName = "kernel"

// kernel has the kernel do the copy, so that no byte visits this process. It
// tries a reflink, which moves nothing; then copy_file_range; then sendfile,
// which also works between filesystems. What they all refuse goes to rw.
type kernel struct {
	opts     Options
	known    fsx.Kinds
	routes   map[[2]uint64]*route // by the two devices
	blocking *rw
}

// route is what is still worth trying between two filesystems.
type route struct{ reflink, copyRange bool }

func openKernel(opts Options) (Engine, error) {
	blocking, err := newRW(opts)
	if err != nil {
		return nil, err
	}
	return newKernel(opts, blocking), nil
}

func newKernel(opts Options, blocking *rw) *kernel {
	return &kernel{opts: opts, known: fsx.Kinds{}, routes: map[[2]uint64]*route{}, blocking: blocking}
}

func (e *kernel) Copy(ctx context.Context, job Job) {
	if !e.reflink(ctx, &job) {
		e.copyBytes(ctx, job)
	}
}

func (e *kernel) route(job *Job) *route {
	src, dst := filesystemOf(e.known, job.Src, &job.SrcDevice), filesystemOf(e.known, job.Dst, &job.DstDevice)
	devices := [2]uint64{job.SrcDevice, job.DstDevice}
	if e.routes[devices] == nil {
		mayReflink := dst != unix.EXT4_SUPER_MAGIC && dst != unix.TMPFS_MAGIC
		e.routes[devices] = &route{
			reflink: mayReflink && src == dst && !e.opts.NoReflink,
			// copy_file_range makes a reflink where it can, without being asked.
			copyRange: src == dst && (!mayReflink || !e.opts.NoReflink),
		}
	}
	return e.routes[devices]
}

// reflink finishes the job by sharing the source's blocks, if it can.
func (e *kernel) reflink(ctx context.Context, job *Job) bool {
	route := e.route(job)
	if !route.reflink || ctx.Err() != nil {
		return false
	}
	for _, r := range job.Ranges {
		if r.Length == 0 { // which the call would take for "to the end"
			continue
		}
		err := unix.IoctlFileCloneRange(job.Dst, &unix.FileCloneRange{
			Src_fd: int64(job.Src), Src_offset: uint64(r.Offset), Src_length: uint64(r.Length), Dest_offset: uint64(r.Offset),
		})
		if err != nil {
			route.reflink = err != unix.EOPNOTSUPP && err != unix.EXDEV && err != unix.ENOTTY
			return false
		}
	}
	e.finish(ctx, job, Result{Engine: kernelName, Bytes: job.size()})
	return true
}

func (e *kernel) copyBytes(ctx context.Context, job Job) {
	if job.Align != 0 { // the kernel's own copying goes through the page cache
		e.blocking.Copy(ctx, job)
		return
	}
	route := e.route(&job)
	result := Result{Engine: kernelName, Err: job.begin(e.opts.Chunk)}
	for offset, length := range job.chunks(e.opts.kernelChunk) {
		if result.Err == nil {
			result.Err = ctx.Err()
		}
		if result.Err != nil {
			break
		}
		e.opts.Pace(length)
		if !route.copyChunk(&job, offset, length) {
			// These calls do not say which file failed, and some take an
			// unusual file for an empty one. rw starts over and finds the truth.
			e.blocking.Copy(ctx, job)
			return
		}
		result.Bytes += int64(length)
		result.Err = job.wrote(offset, length)
	}
	e.finish(ctx, &job, result)
}

func (r *route) copyChunk(job *Job, offset int64, length int) bool {
	for end := offset + int64(length); offset < end; {
		n, err := r.move(job, offset, int(end-offset))
		switch {
		case err == unix.EINTR:
		case r.copyRange && (err == unix.EXDEV || err == unix.EOPNOTSUPP || err == unix.ENOSYS || err == unix.EPERM):
			r.copyRange = false
		case err != nil || n == 0:
			return false
		default:
			offset += int64(n)
		}
	}
	return true
}

func (r *route) move(job *Job, offset int64, length int) (int, error) {
	from, to := offset, offset
	if r.copyRange {
		return unix.CopyFileRange(job.Src, &from, job.Dst, &to, length, 0)
	}
	if _, err := unix.Seek(job.Dst, to, io.SeekStart); err != nil {
		return 0, err
	}
	return unix.Sendfile(job.Dst, job.Src, &from, length)
}

// finish reads the source for the sink, which has seen none of it.
func (e *kernel) finish(ctx context.Context, job *Job, result Result) {
	buf := e.blocking.buf
	for offset, length := range job.chunks(len(buf)) {
		if job.Sink == nil || result.Err != nil {
			break
		}
		if result.Err = cmp.Or(ctx.Err(), e.blocking.read(job.Src, buf[:job.padded(length)], offset, length)); result.Err == nil {
			result.Err = job.observe(buf[:length])
		}
	}
	job.Done(result)
}

// Drain has nothing to do: Copy returns only when its job is done.
func (e *kernel) Drain() {}

func (e *kernel) Close() error { return e.blocking.Close() }
