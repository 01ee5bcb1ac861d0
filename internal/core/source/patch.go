package source

import (
	"io"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// canReflink reports whether the empty target could be a reflink of the source, which is better than any patch.
func (f *fetch) canReflink() bool {
	const oneBlock = 64 << 10
	if unix.IoctlFileCloneRange(f.dst, &unix.FileCloneRange{Src_fd: int64(f.src), Src_length: oneBlock}) != nil {
		return false
	}
	_ = fsx.File(f.dst).Truncate(0) // those bytes are about to be given to it again
	return true
}

// patchStart puts right what the target holds already, and leaves the job with the
// rest of the file. The error is the target's, from before anything was read.
func (r *reader) patchStart(f *fetch, job *engine.Job) error {
	const step = 1 << 20 // so that the rest suits O_DIRECT and reflinks
	req, size := f.req, f.req.Inode.Stat.Size
	holds := req.Target.Holds()
	upTo := min((holds+step-1)/step*step, size)
	f.ranges = r.rangesToCopy(f, 0)
	if err := Reserve(req.Target, size, totalLength(f.ranges)); err != nil {
		return err
	}
	if totalLength(f.ranges) == size && req.Want&plan.Sum != 0 {
		f.stream = digest.NewStream(r.local.opts.Hash)
		job.Sink = f.stream
	}

	var start []engine.Range
	start, job.Ranges = splitRanges(f.ranges, upTo)
	if r.patcher.Start(f.dst, holds); req.Target.WillBeFlushed() {
		r.patcher.WriteBehind()
	}
	f.patching, f.patched, f.result.Engine = true, totalLength(start), "rw"
	for i := 0; i < len(start) && f.result.Err == nil; i++ {
		_, f.result.Err = r.copyRange(f, start[i].Offset, start[i].Offset+start[i].Length)
	}
	f.patching, req.Result.Reused = false, r.patcher.Kept
	switch isDense := totalLength(job.Ranges) == size-upTo; {
	case f.result.Err == io.EOF:
		f.result.Err = io.ErrUnexpectedEOF
	case f.result.Err != nil:
	case isDense:
		f.result.Err = r.patcher.Finish(upTo)
	default:
		f.result.Err = r.patcher.Finish(size)
	}
	if r.local.opts.Transfer.Direct && len(job.Ranges) == 1 && job.Ranges[0] == (engine.Range{Offset: upTo, Length: size - upTo}) {
		job.Align = f.bypassCache()
	}
	return nil
}

// writePatch counts only what it writes against a limit on the rate.
func (r *reader) writePatch(data []byte, offset int64) error {
	before := r.patcher.Written
	_, err := r.patcher.WriteAt(data, offset)
	written := int(r.patcher.Written - before)
	r.pace(written)
	if r.onCopy != nil {
		r.onCopy(max(len(data)-written, 0))
	}
	return err
}

func splitRanges(ranges []engine.Range, at int64) (before, after []engine.Range) {
	for _, part := range ranges {
		end := part.Offset + part.Length
		if part.Offset < at {
			before = append(before, engine.Range{Offset: part.Offset, Length: min(end, at) - part.Offset})
		}
		if end > at {
			after = append(after, engine.Range{Offset: max(part.Offset, at), Length: end - max(part.Offset, at)})
		}
	}
	return before, after
}
