package patch

import (
	"context"
	"slices"
	"sync"

	"ringsync/internal/content/delta"
	"ringsync/internal/sys/fsx"
)

// Basis is earlier content, open for reading, of which a new file may be built. It
// is what the new file holds already, and after the end of that, the old copy. Other follows them in full.
type Basis struct{ Own, Old, Other Part }

// Part is an open file. With a Size of 0 there is none.
type Part struct {
	FD   int
	Size int64
}

// Size returns the length of the basis.
func (b *Basis) Size() int64 { return b.otherStart() + b.Other.Size }

func (b *Basis) otherStart() int64 { return max(b.Own.Size, b.Old.Size) }

// Close closes the files.
func (b *Basis) Close() {
	for _, part := range []Part{b.Own, b.Old, b.Other} {
		if part.Size > 0 {
			fsx.Close(part.FD)
		}
	}
	*b = Basis{}
}

// partAt returns the file that has an offset of the basis, and the offset in that.
func (b *Basis) partAt(offset int64) (Part, int64) {
	switch {
	case offset < b.Own.Size:
		return b.Own, offset
	case offset < b.Old.Size:
		return b.Old, offset
	}
	return b.Other, offset - b.otherStart()
}

// Read fills buf. It gives zeros for what it cannot read: the new file is checked in the end.
func (b *Basis) Read(buf []byte, offset int64) {
	for len(buf) > 0 {
		n := 0
		if part, at := b.partAt(offset); at < part.Size {
			n, _ = fsx.File(part.FD).ReadAt(buf[:min(int64(len(buf)), part.Size-at)], at)
		}
		if n == 0 {
			clear(buf)
			return
		}
		buf, offset = buf[n:], offset+int64(n)
	}
}

// Sums returns those of count blocks, from an offset on. buf is room for some whole blocks.
//
// It reads no holes, and no large block that is nearly all holes. Such a block gets a sum that
// matches nothing: the sender passes over holes too, and finds the data between them by small blocks.
func (b *Basis) Sums(ctx context.Context, offset int64, count, blockSize int, seed uint64, buf []byte) delta.Sums {
	sums, block := make(delta.Sums, 0, count*delta.SumSize), int64(blockSize)
	ofZeros := sync.OnceValue(func() delta.Sums {
		clear(buf[:block])
		return delta.Sums{}.With(buf[:block], seed)
	})
	dataIn := b.measurer(block)
	for sums.Len() < count && ctx.Err() == nil {
		if data := dataIn(offset); data > 0 && data < block/8 {
			sums, offset = append(sums, make(delta.Sums, delta.SumSize)...), offset+block
			continue
		} else if data == 0 {
			sums, offset = append(sums, ofZeros()...), offset+block
			continue
		}
		piece := buf[:min(len(buf)/blockSize, count-sums.Len())*blockSize]
		b.Read(piece, offset)
		for one := range slices.Chunk(piece, blockSize) {
			sums = sums.With(one, seed)
		}
		offset += int64(len(piece))
		part, at := b.partAt(offset)
		if piece[len(piece)-1] != 0 || at >= part.Size { // which saves most files the call
			continue
		}
		for hole := offset - at + min(fsx.NextData(part.FD, at), part.Size); offset+block <= hole && sums.Len() < count; offset += block {
			sums = append(sums, ofZeros()...)
		}
	}
	return sums
}

// measurer returns a function that says how much of a block is not holes. Its offsets must rise. Small blocks count as full.
func (b *Basis) measurer(block int64) func(offset int64) int64 {
	const worthMeasuring = 32 << 10
	if block < worthMeasuring {
		return func(int64) int64 { return block }
	}
	extents := fsx.DataExtents[fsx.Extent](b.Own.FD, b.Own.Size, 0)
	for _, e := range fsx.DataExtents[fsx.Extent](b.Old.FD, b.Old.Size, 0) {
		if start, end := max(e.Offset, b.Own.Size), e.Offset+e.Length; start < end {
			extents = append(extents, fsx.Extent{Offset: start, Length: end - start})
		}
	}
	for _, e := range fsx.DataExtents[fsx.Extent](b.Other.FD, b.Other.Size, 0) {
		extents = append(extents, fsx.Extent{Offset: b.otherStart() + e.Offset, Length: e.Length})
	}
	return func(offset int64) (data int64) {
		for len(extents) > 0 && extents[0].Offset+extents[0].Length <= offset {
			extents = extents[1:]
		}
		for i := 0; i < len(extents) && extents[i].Offset < offset+block; i++ {
			data += min(extents[i].Offset+extents[i].Length, offset+block) - max(extents[i].Offset, offset)
		}
		return data
	}
}
