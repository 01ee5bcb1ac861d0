package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file holds a finished copy against its source, where stats prove too little.

// readAgain compares ranges of the source with the target.
func (r *reader) readAgain(f *fetch, ranges []engine.Range) error {
	if len(ranges) == 0 {
		return nil
	}
	if f.req.Stream != nil { // only a hash is left of what that was given
		return r.readAllAgain(f, nil)
	}
	err := r.prepareToReadAgain(f)
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = r.eachPiece(f, ranges[i].Offset, ranges[i].Offset+ranges[i].Length, nil, r.comparerWithTarget(f))
	}
	return err
}

// readAllAgain compares all that was copied, and makes sure that the rest still holds zeros. sum may be nil.
func (r *reader) readAllAgain(f *fetch, sum *digest.Stream) error {
	if err := r.prepareToReadAgain(f); err != nil {
		return err
	}
	again, compare := digest.NewStream(digest.XXH128), r.comparerWithTarget(f)
	if f.req.Stream != nil {
		compare = func(piece []byte, _ int64) error { _, err := again.Write(piece); return err }
	}
	at, hasTrueHoles := int64(0), fsx.HasTrueHoles(f.src)
	for _, part := range append(f.ranges, engine.Range{Offset: f.req.Inode.Stat.Size}) {
		if err := r.expectZeros(f, at, part.Offset, sum, hasTrueHoles); err != nil {
			return err
		}
		end := part.Offset + part.Length
		if err := r.eachPiece(f, max(at, part.Offset), end, sum, compare); err != nil {
			return err
		}
		at = end
	}
	if f.req.Stream != nil && again.Sum() != r.streamed.Sum() {
		return problem.Changing
	}
	return nil
}

func (r *reader) prepareToReadAgain(f *fetch) error {
	if !r.kinds.Of(f.src, f.req.Inode.Stat.ID.Dev).IsNative() {
		_ = unix.Fadvise(f.src, 0, 0, unix.FADV_DONTNEED) // or the client's cache would answer
	}
	return errors.Join(f.useCache(f.src), f.useCache(f.dst))
}

func (r *reader) expectZeros(f *fetch, at, end int64, sum *digest.Stream, hasTrueHoles bool) error {
	data := at
	if hasTrueHoles && at < end {
		data = min(fsx.NextData(f.src, at), end)
	}
	if sum != nil {
		if err := sum.WriteZeros(r.ctx, data-at); err != nil {
			return err
		}
	}
	if hasTrueHoles && data < end && end-data > largeFile { // in halves, since most of the rest may be a hole too
		middle := data + (end-data)/2
		if err := r.expectZeros(f, data, middle, sum, true); err != nil {
			return err
		}
		return r.expectZeros(f, middle, end, sum, true)
	}
	return r.eachPiece(f, data, end, sum, func(piece []byte, _ int64) error {
		if !digest.IsZeros(piece) {
			return problem.Changing
		}
		return nil
	})
}

// eachPiece reads a part of the source into the first buffer, checks it, and adds it to sum if there is one.
func (r *reader) eachPiece(f *fetch, at, end int64, sum *digest.Stream, check func(piece []byte, offset int64) error) error {
	buf, _ := r.buffers()
	for ; at < end; at += int64(len(buf)) {
		piece := buf[:min(int64(len(buf)), end-at)]
		_, err := fsx.File(f.src).ReadAt(piece, at)
		if errors.Is(err, io.EOF) {
			err = problem.Changing
		} else if err == nil {
			err = check(piece, at)
		}
		if err = cmp.Or(r.ctx.Err(), err); err != nil {
			return err
		}
		if sum != nil {
			_, _ = sum.Write(piece)
		}
	}
	return nil
}

func (r *reader) comparerWithTarget(f *fetch) func(piece []byte, offset int64) error {
	_, buf := r.buffers()
	return func(piece []byte, offset int64) error {
		copied := buf[:len(piece)]
		if _, err := fsx.File(f.dst).ReadAt(copied, offset); err != nil {
			return targetError{err}
		}
		if !bytes.Equal(piece, copied) {
			return problem.Changing
		}
		return nil
	}
}
