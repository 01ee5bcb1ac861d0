package source

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// quirks is what earlier tries have shown of a file.
type quirks struct {
	unsized     bool // it does not end where stat says
	buffered    bool // O_DIRECT was accepted and then refused
	readsItself bool // another run's copy of it was no good
}

// fetch is one try at copying a regular file. It owns src, and only borrows dst.
type fetch struct {
	req      *Request
	src, dst int
	direct   bool
	ranges   []engine.Range
	stream   *digest.Stream // hashes the bytes as they pass; nil if they do not all pass
	result   engine.Result
	patching bool  // writes go through the reader's patcher
	patched  int64 // bytes of ranges that the engine was not given
	// claim is set if other runs wait for this one, and borrowed if src is another run's copy.
	claim, borrowed *reading

	// These are kept from one use to the next, so that a small file allocates nothing.
	whole [1]engine.Range
	done  func(engine.Result)
}

func (r *reader) newFetch(req *Request) *fetch {
	if last := len(r.spare) - 1; last >= 0 {
		f := r.spare[last]
		r.spare = r.spare[:last]
		*f = fetch{req: req, src: -1, done: f.done}
		return f
	}
	f := &fetch{req: req, src: -1}
	// An engine's callback may not block, so the checks come later, in finishCopied.
	f.done = func(result engine.Result) {
		f.result = result
		r.copied = append(r.copied, f)
	}
	return f
}

// Fetch opens both ends and hands the file to the engine.
func (r *reader) Fetch(req *Request) {
	req.Result = Result{}
	f := r.newFetch(req)
	if req.Result.Err = r.openOnce(f); req.Result.Err != nil {
		r.complete(f)
		return
	}
	r.fetchOpened(f)
}

func (r *reader) fetchOpened(f *fetch) {
	req := f.req
	if req.Stream != nil {
		r.fillStream(f)
		return
	}
	if req.Target == nil {
		r.complete(f)
		return
	}
	job, err := r.prepare(f)
	switch req.Result.TargetErr = err; {
	case err != nil, f.dst < 0:
		r.complete(f)
	case f.result.Err != nil, req.Target.Holds() > 0 && len(job.Ranges) == 0 && !req.learned.unsized:
		job.Done(f.result) // patching has left nothing for the engine
	case req.learned.unsized:
		job.Done(r.copyToEnd(f))
	default:
		r.engine.Copy(r.ctx, job)
	}
	r.finishCopied()
}

func (r *reader) openSource(f *fetch) error {
	req := f.req
	if r.opened >= 0 && r.visiting.holds(&req.Entry) && r.openedName == req.Entry.Name {
		f.src, r.opened = r.opened, -1
	} else {
		ref, err := r.locate(&req.Entry, false)
		if err != nil {
			return err
		}
		var st unix.Stat_t
		if f.src, st, err = openFile(ref); err != nil {
			return err
		}
		req.Inode = plan.Inode{Stat: fsx.Portable(&st)}
	}
	req.Result.Size = req.Inode.Stat.Size
	if req.Want&plan.Xattrs == 0 {
		return nil
	}
	return readXattrs(&req.Inode, fsx.FD(f.src))
}

// openEngine tries once.
func (r *reader) openEngine() error {
	if r.engine == nil && r.engineErr == nil {
		opened, err := r.local.opts.Transfer.OpenEngine(r.pace)
		if r.engineErr = os.NewSyscallError("open engine for", err); err == nil {
			r.engine = opened
		}
	}
	return r.engineErr
}

// prepare makes the target, and works out what the engine is to move.
func (r *reader) prepare(f *fetch) (job engine.Job, err error) {
	req, st := f.req, &f.req.Inode.Stat
	job = engine.Job{Src: f.src, SrcDevice: st.ID.Dev, Done: f.done}
	if f.borrowed != nil {
		job.SrcDevice = 0
	}
	if req.Target.WantsBytes() && !req.learned.unsized { // first, so that the copy is born after the source's last change
		r.awaitWriters(f.src, st, false)
	}
	if job.Dst, job.DstDevice, err = req.Target.Create(); err != nil {
		return job, err
	}
	if f.dst = job.Dst; f.dst < 0 {
		return job, nil
	}
	if req.learned.unsized {
		return job, req.Target.SetSize(0)
	}
	if err := r.openEngine(); err != nil {
		return job, err
	}
	if st.Size >= largeFile && r.local.opts.Transfer.Clone && req.Target.MayClone() && !f.canReflink() {
		req.Target.Clone()
	}
	if st.Size >= fsx.WriteBehindStep && req.Target.WillBeFlushed() {
		job.Written = f.writeBehind()
	}
	if req.Target.Holds() > 0 {
		return job, r.patchStart(f, &job)
	}

	if r.local.opts.Transfer.Direct && st.Size > 0 {
		job.Align = f.bypassCache()
	}
	f.ranges = r.rangesToCopy(f, job.Align)
	job.Ranges = f.ranges
	needed := totalLength(job.Ranges)
	if needed == st.Size && req.Want&plan.Sum != 0 {
		f.stream = digest.NewStream(r.local.opts.Hash)
		job.Sink = f.stream
	}
	if needed >= largeFile {
		job.Reserve = func() error { return req.Target.Reserve(needed, st.Size) }
	}
	if needed >= largeFile && needed == st.Size && r.mayOfferDirect(f) {
		job.BypassCache = f.bypassCacheQuietly
	}
	if needed < st.Size { // a hole at the end has no write to make it
		err = req.Target.SetSize(st.Size)
	}
	return job, err
}

func (f *fetch) writeBehind() func(engine.Range) error {
	behind := fsx.WriteBehind{FD: f.dst}
	return func(chunk engine.Range) error { return behind.Wrote(chunk.Offset, chunk.Length) }
}

// mayOfferDirect is false if other runs hope to find the bytes in the cache.
func (r *reader) mayOfferDirect(f *fetch) bool {
	opts := &r.local.opts
	return !opts.Transfer.Direct && opts.ReadOnce == nil && !f.req.learned.buffered && f.req.Target.SuitsDirect()
}

// bypassCacheQuietly is for a user who has not asked for it, and so need not hear that it was refused.
func (f *fetch) bypassCacheQuietly() int {
	align := f.bypassCache()
	f.req.Result.DirectFails = false
	return align
}

// bypassCache turns O_DIRECT on for each end that allows it, and returns the alignment.
func (f *fetch) bypassCache() int {
	var srcAlign, dstAlign int
	if !f.req.learned.buffered {
		srcAlign, dstAlign = fsx.EnableDirect(f.src), f.req.Target.BypassCache()
	}
	f.req.Result.DirectFails = srcAlign == 0 || dstAlign == 0
	f.direct = srcAlign != 0 || dstAlign != 0
	return max(srcAlign, dstAlign)
}

// useCache comes before any read or write that is not aligned.
func (f *fetch) useCache(fd int) error {
	if !f.direct {
		return nil
	}
	return os.NewSyscallError("fcntl", fsx.ClearDirect(fd))
}

// copyToEnd copies a file that does not end where stat says, as in /proc and
// /sys. An engine needs the length beforehand.
func (r *reader) copyToEnd(f *fetch) engine.Result {
	const endless = 1 << 62
	f.stream = digest.NewStream(r.local.opts.Hash)
	copied, err := r.copyRange(f, 0, endless)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	f.req.Result.Size = copied
	return engine.Result{Engine: "rw", Bytes: copied, Err: err}
}

// copyRange is a plain loop for the few bytes that no engine was given.
func (r *reader) copyRange(f *fetch, from, to int64) (reached int64, err error) {
	buf, _ := r.buffers()
	for reached = from; reached < to && err == nil; {
		if err := r.ctx.Err(); err != nil {
			return reached, err
		}
		var n int
		n, err = fsx.File(f.src).ReadAt(buf[:min(int64(len(buf)), to-reached)], reached)
		if err := r.write(f, buf[:n], reached); err != nil {
			return reached, err
		}
		if f.stream != nil {
			_, _ = f.stream.Write(buf[:n])
		}
		reached += int64(n)
	}
	return reached, err
}

func (r *reader) write(f *fetch, data []byte, offset int64) (err error) {
	if f.patching {
		return r.writePatch(data, offset)
	}
	r.pace(len(data))
	switch {
	case len(data) == 0:
	case f.req.Stream != nil:
		_, _ = r.streamed.Write(data)
		_, err = f.req.Stream.WriteAt(data, offset)
	default:
		_, err = fsx.File(f.dst).WriteAt(data, offset)
	}
	return err
}

// buffers returns the reader's two spare buffers.
func (r *reader) buffers() (first, second []byte) {
	const size = 256 << 10
	if r.scratch == nil {
		r.scratch = make([]byte, 2*size)
	}
	return r.scratch[:size], r.scratch[size:]
}

// finishCopied checks and completes each file that the engine has finished with.
func (r *reader) finishCopied() {
	for _, f := range r.copied {
		result := &f.req.Result
		result.Engine, result.Data = f.result.Engine, max(f.patched+f.result.Bytes-result.Reused, 0)
		result.Err, result.TargetErr = r.check(f)
		r.complete(f)
	}
	r.copied = r.copied[:0]
}

func (r *reader) complete(f *fetch) {
	if f.src >= 0 {
		fsx.Close(f.src)
	}
	if f.claim != nil {
		r.endClaim(f)
	}
	r.spare = append(r.spare, f)
	f.req.Done()
}
