package source

import (
	"io"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/plan"
)

// fillStream is a Fetch into a Stream. It passes the same checks as a copy to a file.
func (r *reader) fillStream(f *fetch) {
	if r.streamed == nil {
		r.streamed = digest.NewStream(digest.XXH128)
	}
	r.streamed.Reset()
	f.result = r.streamRanges(f)
	result := &f.req.Result
	result.Err, result.TargetErr = r.check(f)
	result.Streamed = r.streamed.Sum()
	r.complete(f)
}

func (r *reader) streamRanges(f *fetch) (result engine.Result) {
	req, st := f.req, &f.req.Inode.Stat
	if req.learned.unsized {
		if result.Err = req.Stream.Begin(0, 0); result.Err != nil {
			return result
		}
		return r.copyToEnd(f)
	}
	r.awaitWriters(f.src, st, false)
	f.ranges = r.rangesToCopy(f, 0)
	result.Bytes = totalLength(f.ranges)
	if result.Bytes == st.Size && req.Want&plan.Sum != 0 {
		f.stream = digest.NewStream(r.local.opts.Hash)
	}
	result.Err = req.Stream.Begin(st.Size, result.Bytes)
	for i := 0; i < len(f.ranges) && result.Err == nil; i++ {
		_, result.Err = r.copyRange(f, f.ranges[i].Offset, f.ranges[i].Offset+f.ranges[i].Length)
	}
	if result.Err == io.EOF {
		result.Err = io.ErrUnexpectedEOF
	}
	return result
}
