package delta

import (
	"math"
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
	shift     int64
	following int64 // where the last find ends in the basis, which is the second place to look
	misses    int   // stretches of one block's length in which nothing was found, since the last find

	// These are made when the first guess fails.
	byHash  map[uint64]int32 // a block that has it, or minus one less if several do
	rolling map[uint32]struct{}
	mayHave []uint64 // a bit for the top bits of each rolling hash
	weight  uint64
}

func (f *finder) index() {
	const bitsPerBlock = 64
	count := f.sums.Len()
	f.byHash, f.rolling, f.weight = make(map[uint64]int32, count), make(map[uint32]struct{}, count), firstWeight(f.block)
	f.mayHave = make([]uint64, 1<<bits.Len(uint(max(count, 256)*bitsPerBlock/64-1)))
	for i := range count {
		// Of blocks that are alike, the first has the longest run after it, but the last is overwritten last.
		switch earlier, repeats := f.byHash[f.sums.hash(i)]; {
		case repeats && f.basis.Overwritten > 0:
			f.byHash[f.sums.hash(i)] = int32(-i - 1)
		case repeats:
			f.byHash[f.sums.hash(i)] = min(earlier, -earlier-1)
		default:
			f.byHash[f.sums.hash(i)] = int32(i)
		}
		f.rolling[f.sums.rolling(i)] = struct{}{}
		bit := f.sums.rolling(i) >> f.unusedBits()
		f.mayHave[bit/64] |= 1 << (bit % 64)
	}
}

func (f *finder) unusedBits() int { return 32 - bits.Len(uint(len(f.mayHave)*64-1)) }

// match returns where the basis has the block that starts data, which lies at an offset of the new file.
func (f *finder) match(data []byte, offset int64) (from int64, found bool) {
	hash, block := xxh3.HashSeed(data[:f.block], f.basis.Seed), int64(f.block)
	stillThere := func(from int64) bool { return from >= offset || from >= f.basis.Overwritten }
	for _, from = range [...]int64{offset + f.shift, f.following} {
		if f.has(hash, from) && stillThere(from) {
			return from, true
		}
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

// has reports whether a block with that hash starts at an offset of the basis.
func (f *finder) has(hash uint64, from int64) bool {
	i, past := (from-f.start)/int64(f.block), (from-f.start)%int64(f.block)
	return from >= f.start && past == 0 && i < int64(f.sums.Len()) && f.sums.hash(int(i)) == hash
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
		stop := min(expected, end)
		if f.misses++; !worthSearching(f.misses) {
			at = stop
		} else if at, from, found = f.search(data, offset, at+1, stop); found {
			break
		}
	}
	if found {
		f.misses, f.following = 0, from+int64(f.block)
	}
	return at, from, found
}

// worthSearching is asked for each stretch of one block's length. Blocks follow each other, so
// any one stretch finds a shift, and in content that is unrelated it is enough to try one now and then.
// Those are at uneven distances, or edits at even ones could spoil them all.
func worthSearching(misses int) bool {
	const patience, thenOneIn = 64, 16
	return misses <= patience || uint64(misses)*multiplier < math.MaxUint64/thenOneIn
}

func (f *finder) isExpected(data []byte, offset int64) bool {
	return f.has(xxh3.HashSeed(data[:f.block], f.basis.Seed), offset+f.shift)
}

// search tries each position whose rolling hash the basis has. It gives up after some that
// come to nothing, since where the basis is overwritten, every position may be one.
func (f *finder) search(data []byte, offset int64, start, end int) (at int, from int64, found bool) {
	const mostFailures = 32
	if start >= end {
		return end, 0, false
	}
	if f.byHash == nil {
		f.index()
	}
	var hashes [wordSize]uint64 // of the next block that starts at each byte of a word
	for at = start; at < min(start+wordSize, end); at++ {
		hashes[at%wordSize] = rollingHash(data[at:][:f.block])
	}
	failures, failed := 0, uint64(0)
	for at = start; failures < mostFailures; at++ {
		if at = f.skipUnknown(&hashes, data, at, end); at >= end {
			break
		}
		hash := hashes[at%wordSize]
		if _, known := f.rolling[top(hash)]; known && (failures == 0 || hash != failed) {
			if from, found = f.match(data[at:], offset+int64(at)); found {
				return at, from, true
			}
			failures, failed = failures+1, hash
		}
		if at+wordSize < end {
			hashes[at%wordSize] = rollOn(hash, term(data[at:]), term(data[at+f.block:]), f.weight)
		}
	}
	return end, 0, false
}

// skipUnknown rolls on to the next position that may have a block, or that is in the last word before end.
func (f *finder) skipUnknown(hashes *[wordSize]uint64, data []byte, at, end int) int {
	mayHave, unused, weight, entering := f.mayHave, uint(32+f.unusedBits())%64, f.weight, data[f.block:]
	for ; at+wordSize < end; at++ {
		hash := &hashes[uint(at)%wordSize]
		if bit := *hash >> unused; mayHave[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
		*hash = rollOn(*hash, term(data[at:at+wordSize]), term(entering[at:at+wordSize]), weight)
	}
	return at
}
