package source

import (
	"bytes"
	"slices"

	"ringsync/engine"
	"ringsync/internal/sys/fsx"
)

// largeFile is the size from which looking for holes, and making room
// beforehand, are worth their calls.
const largeFile = 1 << 20

// rangesToCopy returns the parts of the file that hold data.
func (r *reader) rangesToCopy(f *fetch, align int) []engine.Range {
	st := &f.req.Inode.Stat
	if st.Size == 0 {
		return nil
	}
	f.whole[0] = engine.Range{Length: st.Size}
	ranges := f.whole[:]
	// More blocks than bytes is no proof of density: they may lie past the end.
	if (st.Blocks*512 < st.Size || st.Size >= largeFile) && !f.req.DistrustHoles {
		ranges = fsx.DataExtents[engine.Range](f.src, st.Size, align)
	}
	if r.local.opts.Transfer.MakeHoles && align == 0 {
		return r.withoutZeros(f.src, ranges)
	}
	return ranges
}

// rangesAdded returns what to copy of a file that has grown to size. The last byte is part of it, and gives the copy its length.
func (f *fetch) rangesAdded(size int64) []engine.Range {
	before := f.req.Inode.Stat.Size
	if size-before < largeFile || !fsx.HasTrueHoles(f.src) {
		return []engine.Range{{Offset: before, Length: size - before}}
	}
	_, added := splitRanges(fsx.DataExtents[engine.Range](f.src, size-1, 0), before)
	return append(added, engine.Range{Offset: size - 1, Length: 1})
}

func totalLength(ranges []engine.Range) (bytes int64) {
	for _, part := range ranges {
		bytes += part.Length
	}
	return bytes
}

// withoutZeros leaves out the blocks that hold only zeros. Where it cannot
// read, it leaves the range for the engine to fail on.
func (r *reader) withoutZeros(fd int, ranges []engine.Range) (data []engine.Range) {
	const block = 4 << 10
	if len(ranges) == 1 && ranges[0].Length < block {
		return ranges
	}
	keep := func(offset, length int64) {
		if last := len(data) - 1; last >= 0 && data[last].Offset+data[last].Length == offset {
			data[last].Length += length
		} else {
			data = append(data, engine.Range{Offset: offset, Length: length})
		}
	}
	var zeros [block]byte
	buf, _ := r.buffers()
	for _, part := range ranges {
		for at, end := part.Offset, part.Offset+part.Length; at < end; {
			n, err := fsx.File(fd).ReadAt(buf[:min(end-at, int64(len(buf)))], at)
			if err != nil || r.ctx.Err() != nil {
				keep(at, end-at)
				break
			}
			for piece := range slices.Chunk(buf[:n], block) {
				if !bytes.Equal(piece, zeros[:len(piece)]) {
					keep(at, int64(len(piece)))
				}
				at += int64(len(piece))
			}
		}
	}
	return data
}
