package protocol

import (
	"hash/maphash"
	"math/bits"
)

// NameIndex finds the position of a name in a listing, without keeping the names.
// It goes by a hash of 64 bits with a secret seed, which a peer cannot aim at.
type NameIndex struct {
	seed   maphash.Seed
	hashes []uint64 // in the order of the listing
	slots  []int32  // a hash table of positions, counted from 1; a third of it stays empty
}

// IndexNames also reports whether the names are all different.
func IndexNames(names []string) (index NameIndex, distinct bool) {
	index = NameIndex{maphash.MakeSeed(), make([]uint64, len(names)), make([]int32, len(names)*3/2+1)}
	for i, name := range names {
		index.hashes[i] = maphash.String(index.seed, name)
		slot := index.slotOf(index.hashes[i])
		if *slot != 0 {
			return index, false
		}
		*slot = int32(i + 1)
	}
	return index, true
}

// slotOf returns the slot that has a hash, or else the empty one where it belongs.
func (x NameIndex) slotOf(hash uint64) *int32 {
	at, _ := bits.Mul64(hash, uint64(len(x.slots)))
	for x.slots[at] != 0 && x.hashes[x.slots[at]-1] != hash {
		if at++; at == uint64(len(x.slots)) {
			at = 0
		}
	}
	return &x.slots[at]
}

// Find returns a name's position.
func (x NameIndex) Find(name string) (position int, found bool) {
	if len(x.hashes) == 0 {
		return 0, false
	}
	slot := *x.slotOf(maphash.String(x.seed, name))
	return max(int(slot)-1, 0), slot != 0
}
