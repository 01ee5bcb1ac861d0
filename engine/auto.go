package engine

import (
	"context"
	"errors"

	"ringsync/internal/sys/fsx"
)

const autoName = "auto"

// streamSize is the size from which the kernel's own readahead keeps the disk
// busy, and saving a copy of the data matters more than queueing.
const streamSize = 1 << 20

// spliceSize is the size below which setting up the kernel's copy costs more
// than it saves over a read and a write.
const spliceSize = 32 << 10

// auto gives each job to the engine that is fastest for it.
// docs/performance.md has the measurements behind each choice.
type auto struct {
	opts     Options
	blocking *rw
	kernel   *kernel
	cached   bool   // what the last look found
	device   uint64 // where it looked
	trust    int    // for how many more jobs
	queueing Engine // opened for the first job that would wait for the disk
}

func checkAuto(opts Options) (string, error) {
	if name, err := checkUring(opts); err == nil {
		return name, nil
	}
	return kernelName, nil
}

func openAuto(opts Options) (Engine, error) {
	blocking, err := newRW(opts)
	if err != nil {
		return nil, err
	}
	return &auto{opts: opts, blocking: blocking, kernel: newKernel(opts, blocking)}, nil
}

func (e *auto) Copy(ctx context.Context, job Job) {
	if e.kernel.reflink(ctx, &job) {
		return
	}
	src, dst := filesystemOf(e.kernel.known, job.Src, &job.SrcDevice), filesystemOf(e.kernel.known, job.Dst, &job.DstDevice)
	switch {
	case src.IsFUSE() || dst.IsFUSE():
		e.blocking.Copy(ctx, job)
	case e.opts.Depth > 1 && (job.Align != 0 || job.size() < streamSize && !e.isCached(&job, src)):
		e.queue().Copy(ctx, job)
	case job.Sink != nil || job.size() < spliceSize:
		e.blocking.Copy(ctx, job)
	default:
		e.kernel.copyBytes(ctx, job)
	}
}

// Files are cached, or not, by the directory, so one look serves for several.
// A look at a cold file starts a lone read, which costs more than a queued one.
const trustCached, trustCold = 8, 128

// isCached judges a job by its first byte.
func (e *auto) isCached(job *Job, source fsx.Filesystem) bool {
	if len(job.Ranges) == 0 || source.IsMemory() {
		return true
	}
	if e.trust > 0 && e.device == job.SrcDevice {
		e.trust--
		return e.cached
	}
	e.cached, e.device, e.trust = fsx.IsCached(job.Src, job.Ranges[0].Offset), job.SrcDevice, trustCold
	if e.cached {
		e.trust = trustCached
	}
	return e.cached
}

// queue returns a ring or, where rings are denied, the next best thing.
func (e *auto) queue() Engine {
	if e.queueing != nil {
		return e.queueing
	}
	queueing, err := openUring(e.opts)
	if err != nil {
		queueing = &readahead{Engine: newKernel(e.opts, e.blocking), depth: e.opts.Depth}
	}
	e.queueing = queueing
	return queueing
}

func (e *auto) Drain() {
	if e.queueing != nil {
		e.queueing.Drain()
	}
}

func (e *auto) Close() (err error) {
	e.Drain()
	if ring, ok := e.queueing.(*uring); ok {
		err = ring.Close()
	}
	return errors.Join(err, e.blocking.Close())
}
