package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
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

// compareWithStreamed is readAgain for a Stream. Only a hash is left of what that
// was given, so the whole file is read, and its holes must still hold zeros.
func (r *reader) compareWithStreamed(f *fetch, sink io.Writer) error {
	again, at := digest.NewStream(digest.XXH128), int64(0)
	for _, part := range append(f.ranges, engine.Range{Offset: f.req.Inode.Stat.Size}) {
		if err := r.readInto(f, io.MultiWriter(onlyZeros{}, sink), at, part.Offset); err != nil {
			return err
		}
		at = part.Offset + part.Length
		if err := r.readInto(f, io.MultiWriter(again, sink), part.Offset, at); err != nil {
			return err
		}
	}
	if again.Sum() != r.streamed.Sum() {
		return problem.Changing
	}
	return nil
}

func (r *reader) readInto(f *fetch, to io.Writer, at, end int64) (err error) {
	buf, _ := r.buffers()
	for ; at < end && err == nil; at += int64(len(buf)) {
		piece := buf[:min(int64(len(buf)), end-at)]
		if _, err = fsx.File(f.src).ReadAt(piece, at); err == nil {
			_, err = to.Write(piece)
		}
		err = cmp.Or(r.ctx.Err(), err)
	}
	if errors.Is(err, io.EOF) {
		return problem.Changing
	}
	return err
}

type onlyZeros struct{}

func (onlyZeros) Write(data []byte) (int, error) {
	if bytes.Count(data, []byte{0}) < len(data) {
		return 0, problem.Changing
	}
	return len(data), nil
}
