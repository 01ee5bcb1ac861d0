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
	"math/bits"
	"sync"

	"github.com/zeebo/xxh3"
)

// All that is in this file is part of the protocol.
const (
	SmallBlock = 2 << 10
	// MaxBlock and MaxBlocks bound the first sums of a basis, of which only the first TiB counts.
	MaxBlock, MaxBlocks = 1 << 20, 1 << 20
	// MaxSmallBlocks is the most that are asked for at once.
	MaxSmallBlocks = 2048
	// SumSize is the bytes of one block's sum: four of its anchor, and eight of its hash.
	SumSize = 12
	// anchorSize is how many bytes at its start make a block's anchor.
	anchorSize = 64
)

// BlockSize returns that of the first sums of a basis. A small one needs no second step.
func BlockSize(basisSize int64) int {
	const oneStep, usual, usualCount = 1 << 20, 64 << 10, 1 << 17
	if basisSize <= oneStep {
		return SmallBlock
	}
	return min(max(1<<bits.Len64(uint64(basisSize-1)/usualCount), usual), MaxBlock)
}

// Sums is those of whole blocks that follow each other.
type Sums []byte

// Len returns the number of blocks.
func (s Sums) Len() int { return len(s) / SumSize }

func (s Sums) anchor(block int) uint32 { return binary.LittleEndian.Uint32(s[block*SumSize:]) }
func (s Sums) hash(block int) uint64   { return binary.LittleEndian.Uint64(s[block*SumSize+4:]) }

// With appends the sum of one block. The seed differs for each file, so a pair of
// blocks that collide once will not do so again.
func (s Sums) With(block []byte, seed uint64) Sums {
	s = binary.LittleEndian.AppendUint32(s, uint32(roll(0, block[:anchorSize])>>32))
	return binary.LittleEndian.AppendUint64(s, xxh3.HashSeed(block, seed))
}

// An anchor is a hash that can be moved along by one byte with a shift and an
// addition. Each byte has left it after 64 steps. So the sender can test every position
// cheaply, while the receiver need not roll over more than the start of each block.

// gear is a number for each value of a byte.
var gear = sync.OnceValue(func() (table *[256]uint64) {
	table = new([256]uint64)
	for value := range table {
		table[value] = xxh3.Hash([]byte{byte(value)})
	}
	return table
})

func roll(hash uint64, data []byte) uint64 {
	table := gear()
	for _, b := range data {
		hash = hash<<1 + table[b]
	}
	return hash
}
