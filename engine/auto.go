package engine

import (
	"context"
	"errors"
	"sync"

	"ringsync/internal/sys/fsx"
)

const autoName = "auto"

// streamSize is the size from which the kernel's own readahead keeps the disk
// busy, and saving a copy of the data matters more than queueing.
const streamSize = 1 << 20

// spliceSize is the size below which setting up the kernel's copy costs more
// than it saves over a read and a write.
const spliceSize = 32 << 10

// directSize is the size from which a file that must come from one disk and reach another is faster
// without the cache between them. Each directChunk is then a trip to the device.
const directSize, directChunk = 8 << 20, 1 << 20

// auto gives each job to the engine that is fastest for it.
// docs/learn/engines.md gives the reason for each choice.
type auto struct {
	opts     Options
	blocking *rw
	kernel   *kernel
	cached   bool                   // what the last look found
	device   uint64                 // where it looked
	trust    int                    // for how many more jobs
	queueing Engine                 // opened for the first job that would wait for the disk
	direct   func() (Engine, error) // a ring with larger chunks, opened for the first job that suits it
	opened   []Engine               // the rings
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
	e := &auto{opts: opts, blocking: blocking, kernel: newKernel(opts, blocking)}
	opts.Chunk, opts.Depth = directChunk, min(opts.Depth, 8)
	e.direct = sync.OnceValues(func() (Engine, error) { return e.openRing(opts) })
	return e, nil
}

func (e *auto) Copy(ctx context.Context, job Job) {
	if e.kernel.reflink(ctx, &job) {
		return
	}
	src, dst := filesystemOf(e.kernel.known, job.Src, &job.SrcDevice), filesystemOf(e.kernel.known, job.Dst, &job.DstDevice)
	switch {
	case src.IsFUSE() || dst.IsFUSE():
		e.blocking.Copy(ctx, job)
	case e.suitsDirect(&job, src):
		e.copyDirect(ctx, job)
	case e.opts.Depth > 1 && (job.Align != 0 || job.size() < streamSize && !e.isCached(&job, src)):
		e.queue().Copy(ctx, job)
	case job.Sink != nil || job.size() < spliceSize:
		e.blocking.Copy(ctx, job)
	default:
		e.kernel.copyBytes(ctx, job)
	}
}

// suitsDirect looks at the middle of a file, since many programs read only its beginning.
func (e *auto) suitsDirect(job *Job, source fsx.Filesystem) bool {
	isTuned := e.opts.Depth == 1 || e.opts.Chunk != defaultChunk
	if job.BypassCache == nil || job.size() < directSize || isTuned || !source.IsNative() || source.IsMemory() || fsx.IsSurelyCached(job.Src, job.size()/2) {
		return false
	}
	_, err := e.direct()
	return err == nil
}

// copyDirect finishes the job, which would otherwise stand still while another engine is at work.
func (e *auto) copyDirect(ctx context.Context, job Job) {
	ring, _ := e.direct()
	job.Align = job.BypassCache()
	ring.Copy(ctx, job)
	ring.Drain()
}

func (e *auto) openRing(opts Options) (Engine, error) {
	ring, err := openUring(opts)
	if err == nil {
		e.opened = append(e.opened, ring)
	}
	return ring, err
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
	queueing, err := e.openRing(e.opts)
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
	for _, ring := range e.opened {
		err = errors.Join(err, ring.Close())
	}
	return errors.Join(err, e.blocking.Close())
}
