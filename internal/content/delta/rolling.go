package delta

import "encoding/binary"

// The rolling hash of a block is a polynomial whose terms are its words of eight bytes. So the
// receiver computes it nearly as fast as it can read. It can be moved along by one word in a few steps,
// and the sender keeps eight of them to test every position. It is part of the protocol.

const (
	wordSize   = 8
	multiplier = 0x9e3779b97f4a7c15
)

// term folds the high half of a word into the low, since a product carries a change only upwards.
func term(data []byte) uint64 {
	word := binary.LittleEndian.Uint64(data)
	return word ^ word>>32
}

func rollingHash(block []byte) (hash uint64) {
	// Four terms at a time, so that the processor need not wait for each product.
	const (
		squared = multiplier * multiplier % (1 << 64)
		cubed   = squared * multiplier % (1 << 64)
		fourth  = cubed * multiplier % (1 << 64)
	)
	for ; len(block) >= 4*wordSize; block = block[4*wordSize:] {
		words := (*[4 * wordSize]byte)(block)
		hash = (hash+term(words[:]))*fourth + (term(words[8:])*cubed + term(words[16:])*squared + term(words[24:])*multiplier)
	}
	return hash
}

// top is the part of a rolling hash that a sum has.
func top(hash uint64) uint32 { return uint32(hash >> 32) }

// firstWeight is the factor that the first term of a block has in its hash.
func firstWeight(blockSize int) uint64 {
	weight := uint64(1)
	for range blockSize / wordSize {
		weight *= multiplier
	}
	return weight
}

// rollOn returns the hash of the block that starts one word later.
func rollOn(hash, leaving, entering, firstWeight uint64) uint64 {
	return (hash - leaving*firstWeight + entering) * multiplier
}
