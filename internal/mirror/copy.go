package mirror

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/digest"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/text"
)

// fileCopy is one try at copying a regular file. From begin until drop it owns
// the source, the staged file and one use of the destination directory.
type fileCopy struct {
	*task
	dir    *directory
	dirFD  int
	src    int // -1 once closed
	out    stagedFile
	want   meta.Meta
	direct bool
	stream *digest.Stream // hashes the bytes as they pass; nil if they do not all pass
	result engine.Result
	size   int64
	serial int // the order in which the worker's files were staged
}

// startCopy opens both ends and hands the file to the engine.
func (w *worker) startCopy(t *task, src fsx.Ref) {
	fd, st, err := fsx.OpenContent(src.FD, src.Name, src.Follow)
	if err != nil {
		if err == unix.ELOOP || errors.Is(err, fsx.ErrNotRegular) {
			err = errChanged
		}
		w.failSource(t, "open", err)
		return
	}
	if fsx.IDOf(&st) != fsx.IDOf(&t.stat) {
		w.detachFollowers(t)
	}
	t.stat, t.hashed = st, false
	w.copyOpened(t, fd)
}

// copyOpened takes over fd, the source that t.stat describes.
func (w *worker) copyOpened(t *task, fd int) {
	c := &fileCopy{task: t, dir: t.names[0].dir, src: fd, size: t.stat.Size, out: stagedFile{fd: -1}}
	var err error
	if c.dirFD, err = c.dir.open(); err != nil {
		fsx.Close(fd)
		w.failDest(t, "open the directory of", err)
		return
	}
	if w.opts.DryRun {
		w.publishCopy(c)
		return
	}
	if c.want, err = w.wanted(fsx.FD(fd), &t.stat, c.dir, t.names[0].old); err != nil {
		c.drop()
		w.failSource(t, "read xattrs of", err)
		return
	}
	job, err := w.prepare(c)
	if err != nil {
		c.drop()
		w.failDest(t, "create", err)
		return
	}

	if t.unsized {
		c.result = w.copyToEnd(c)
		w.copied = append(w.copied, c)
		return
	}
	job.Done = func(result engine.Result) {
		c.result = result
		w.inEngine--
		w.copied = append(w.copied, c)
	}
	w.inEngine++
	w.engine.Copy(w.ctx, job)
}

// prepare stages the new file and works out what the engine is to move.
func (w *worker) prepare(c *fileCopy) (job engine.Job, err error) {
	if w.engine == nil {
		if err := w.openEngine(); err != nil {
			return job, err
		}
	}
	w.batch.staged++
	c.serial = w.batch.staged
	if c.out, err = w.stage(c.dir, c.dirFD, c.want.Mode); err != nil {
		return job, err
	}
	job = engine.Job{Src: c.src, Dst: c.out.fd, SrcDevice: c.stat.Dev, DstDevice: c.dir.fs.device}
	if c.unsized {
		c.stream = digest.NewStream()
		return job, nil
	}
	if w.opts.Direct && !c.buffered && c.size > 0 {
		job.Align = w.goDirect(c)
	}

	// A copy that read back wrong may have been misled about the holes.
	job.Ranges = dataRanges(c.src, &c.stat, job.Align, c.mismatches == 0)
	if w.opts.MakeHoles && job.Align == 0 {
		job.Ranges = w.withoutZeros(c.src, job.Ranges)
	}
	dense := len(job.Ranges) == 1 && job.Ranges[0].Length == c.size || c.size == 0
	if dense && w.needsHash() {
		c.stream = digest.NewStream()
		job.Sink = c.stream
	}
	if c.size >= largeFile {
		job.Reserve = func() error { return c.reserve(job.Ranges, dense) }
	}
	if !dense { // a hole at the end has no write to make it
		err = os.NewSyscallError("truncate", fsx.Retry(func() error { return unix.Ftruncate(c.out.fd, c.size) }))
	}
	return job, err
}

func (w *worker) needsHash() bool { return w.opts.Verify || w.manifest != nil }

func (w *worker) openEngine() (err error) {
	w.engine, err = engine.Open(w.opts.Engine, w.budget.tuning)
	if errors.Is(err, engine.ErrUnavailable) {
		// There was a ring when the run began, but there is no room for one more.
		w.warnOnce("engine", text.Error(err)+"; some files are copied with rw")
		w.engine, err = engine.Open("rw", w.budget.tuning)
	}
	return err
}

// copyNow runs one job to its end, in an engine of its own.
func copyNow(ctx context.Context, name string, opts engine.Options, job engine.Job) (copyErr error) {
	e, err := engine.Open(name, opts)
	if err != nil {
		return err
	}
	job.Done = func(result engine.Result) { copyErr = result.Err }
	e.Copy(ctx, job)
	closeErr := e.Close()
	return errors.Join(copyErr, closeErr)
}

// goDirect turns O_DIRECT on for each end that allows it, and returns the alignment.
func (w *worker) goDirect(c *fileCopy) int {
	srcAlign, dstAlign := fsx.SetDirect(c.src), fsx.SetDirect(c.out.fd)
	if srcAlign == 0 || dstAlign == 0 {
		w.warnBuffered(c)
	}
	c.direct = srcAlign != 0 || dstAlign != 0
	return max(srcAlign, dstAlign)
}

func (w *worker) warnBuffered(c *fileCopy) {
	w.warnOnce("direct", "a filesystem refuses O_DIRECT, first for "+text.Quote(c.names[0].path())+"; it is read or written through the page cache")
}

func (c *fileCopy) closeSource() {
	if c.src >= 0 {
		fsx.Close(c.src)
		c.src = -1
	}
}

// drop frees all that the try holds. The task itself goes on.
func (c *fileCopy) drop() {
	c.closeSource()
	c.out.discard()
	c.dir.close()
}
