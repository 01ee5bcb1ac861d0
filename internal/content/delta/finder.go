package delta

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Basis is what the sender knows of an earlier file.
type Basis struct {
	Size int64
	// Overwritten is how much of its start is the very file that is being written.
	// A block there is gone once the new content has passed it.
	Overwritten int64
	Seed        uint64
	BlockSize   int
	Sums        Sums
}

// finder looks for some blocks of a basis.
type finder struct {
	basis *Basis // for its seed, and what is overwritten
	block int
	start int64 // of the first block
	sums  Sums

	// shift is how much later in the basis the last block was found than it is in the
	// new file. Most edits leave it as it is, so it says where to look first.
	shift  int64
	misses int // stretches of one block's length in which nothing was found, since the last find

	// These are made when the first guess fails.
	byHash  map[uint64]int32 // the last block that has it, or minus one less if several do
	anchors map[uint32]struct{}
	mayHave []uint64 // a bit for the top bits of each anchor
}

func (f *finder) index() {
	const bitsPerBlock = 64
	count := f.sums.Len()
	f.byHash, f.anchors = make(map[uint64]int32, count), make(map[uint32]struct{}, count)
	f.mayHave = make([]uint64, 1<<bits.Len(uint(max(count, 256)*bitsPerBlock/64-1)))
	for i := range count {
		if _, repeats := f.byHash[f.sums.hash(i)]; repeats {
			f.byHash[f.sums.hash(i)] = int32(-i - 1)
		} else {
			f.byHash[f.sums.hash(i)] = int32(i)
		}
		f.anchors[f.sums.anchor(i)] = struct{}{}
		top := f.sums.anchor(i) >> f.unusedBits()
		f.mayHave[top/64] |= 1 << (top % 64)
	}
}

func (f *finder) unusedBits() int { return 32 - bits.Len(uint(len(f.mayHave)*64-1)) }

// match returns where the basis has the block that starts data, which lies at an offset of the new file.
func (f *finder) match(data []byte, offset int64) (from int64, found bool) {
	hash, block := xxh3.HashSeed(data[:f.block], f.basis.Seed), int64(f.block)
	stillThere := func(from int64) bool { return from >= offset || from >= f.basis.Overwritten }
	from = offset + f.shift
	if i := (from - f.start) / block; from >= f.start && (from-f.start)%block == 0 && i < int64(f.sums.Len()) && f.sums.hash(int(i)) == hash {
		return from, stillThere(from)
	}
	if f.byHash == nil {
		f.index()
	}
	i, found := f.byHash[hash]
	from = f.start + int64(max(i, -i-1))*block
	if found = found && stillThere(from); found && i >= 0 { // a block that repeats says nothing about its neighbours
		f.shift = from - offset
	}
	return from, found
}

// next returns the first block that it finds at a position from start up to end.
// data lies at an offset of the new file, and has a whole block at each of those positions.
func (f *finder) next(data []byte, offset int64, start, end int) (at int, from int64, found bool) {
	for at = start; at < end; {
		if from, found = f.match(data[at:], offset+int64(at)); found {
			break
		}
		past := int(((offset+int64(at)+f.shift-f.start)%int64(f.block) + int64(f.block)) % int64(f.block))
		expected := at + f.block - past
		if expected+f.block <= len(data) && past == 0 && expected < end && f.isExpected(data[expected:], offset+int64(expected)) {
			at = expected // only this one block has changed
			continue
		}
		// Blocks follow each other, so a stretch of one block's length finds any shift.
		// In content that is unrelated, it is enough to try one now and then.
		const patience, thenOneIn = 16, 8
		stop := min(expected, end)
		if f.misses++; f.misses > patience && f.misses%thenOneIn != 0 {
			at = stop
		} else if at, from, found = f.search(data, offset, at+1, stop); found {
			break
		}
	}
	if found {
		f.misses = 0
	}
	return at, from, found
}

func (f *finder) isExpected(data []byte, offset int64) bool {
	i := (offset + f.shift - f.start) / int64(f.block)
	return i >= 0 && i < int64(f.sums.Len()) && f.sums.hash(int(i)) == xxh3.HashSeed(data[:f.block], f.basis.Seed)
}

// search tries each position whose anchor the basis has. It gives up after a few
// that come to nothing, since in content that repeats, every position may be one.
func (f *finder) search(data []byte, offset int64, start, end int) (at int, from int64, found bool) {
	const mostFailures = 8
	if start >= end {
		return end, 0, false
	}
	if f.byHash == nil {
		f.index()
	}
	table, mayHave, unused := gear(), f.mayHave, uint(32+f.unusedBits())%64
	hash := roll(0, data[start:start+anchorSize-1])
	failures, failed := 0, uint64(0)
	for i, b := range data[start+anchorSize-1 : end+anchorSize-1] {
		hash = hash<<1 + table[b]
		if top := hash >> unused; mayHave[top/64]&(1<<(top%64)) == 0 || hash == failed {
			continue
		}
		if _, known := f.anchors[uint32(hash>>32)]; !known {
			continue
		}
		if from, found = f.match(data[start+i:], offset+int64(start+i)); found {
			return start + i, from, true
		}
		failures, failed = failures+1, hash
		if failures == mostFailures {
			break
		}
	}
	return end, 0, false
}
