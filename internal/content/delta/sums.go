// Package delta finds the parts of a new file that an earlier one, the basis,
// has already. The basis is on another machine, and is known only by the sums of its blocks.
//
// It works in two steps. Large blocks find what is unchanged, wherever it has
// moved to, for few bytes of sums. Then, for each gap between them, the sums of small
// blocks are asked for, from where the gap is likely to lie in the basis.
//
// The sums are short and not cryptographic, so whoever builds a file from the
// parts must check all of it by a hash that is. This package does no I/O of its own.
package delta

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// All that is in this file is part of the protocol.
const (
	// SmallBlock is the size of those of the second step. Every block size is a multiple of it.
	SmallBlock = 512
	// MaxBlock and MaxBlocks bound the first sums of a basis, of which only the first TiB counts.
	MaxBlock, MaxBlocks = 1 << 20, 1 << 20
	// MaxSmallBlocks is the most that are asked for at once.
	MaxSmallBlocks = 4096
	// SumSize is the bytes of one block's sum: four of its rolling hash, and eight of its XXH3.
	SumSize = 12
)

// BlockSize returns that of the first sums of a basis. It is no larger than rsync's, which is the
// square root, so that whatever rsync would find is found: the second step looks only beside a find.
func BlockSize(basisSize int64) int {
	const rsyncsLargest = 128 << 10
	root := min(int64(math.Sqrt(float64(basisSize))), rsyncsLargest) / SmallBlock
	toCoverAll := (basisSize-1)/MaxBlocks/SmallBlock + 1
	return int(min(max(root, toCoverAll)*SmallBlock, MaxBlock))
}

// Sums is those of whole blocks that follow each other.
type Sums []byte

// Len returns the number of blocks.
func (s Sums) Len() int { return len(s) / SumSize }

func (s Sums) rolling(block int) uint32 { return binary.LittleEndian.Uint32(s[block*SumSize:]) }
func (s Sums) hash(block int) uint64    { return binary.LittleEndian.Uint64(s[block*SumSize+4:]) }

// With appends the sum of one block. The seed differs for each file, so a pair of
// blocks that collide once will not do so again.
func (s Sums) With(block []byte, seed uint64) Sums {
	s = binary.LittleEndian.AppendUint32(s, top(rollingHash(block)))
	return binary.LittleEndian.AppendUint64(s, xxh3.HashSeed(block, seed))
}
