package protocol

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// NameIndex finds the position of a name in a listing, without keeping the names.
// It goes by a hash of 64 bits with a secret seed, which a peer cannot aim at.
type NameIndex struct {
	seed      maphash.Seed
	hashes    []uint64 // in the order of the listing
	positions []int32  // in the order of their hashes
}

// IndexNames also reports whether the names are all different.
func IndexNames(names []string) (index NameIndex, distinct bool) {
	index = NameIndex{maphash.MakeSeed(), make([]uint64, len(names)), make([]int32, len(names))}
	for i, name := range names {
		index.hashes[i], index.positions[i] = maphash.String(index.seed, name), int32(i)
	}
	slices.SortFunc(index.positions, func(a, b int32) int { return cmp.Compare(index.hashes[a], index.hashes[b]) })
	for i := 1; i < len(names); i++ {
		if index.hashes[index.positions[i-1]] == index.hashes[index.positions[i]] {
			return index, false
		}
	}
	return index, true
}

// Find returns a name's position.
func (x NameIndex) Find(name string) (position int, found bool) {
	if len(x.positions) == 0 {
		return 0, false
	}
	at, found := slices.BinarySearchFunc(x.positions, maphash.String(x.seed, name), func(position int32, hash uint64) int {
		return cmp.Compare(x.hashes[position], hash)
	})
	if !found {
		return 0, false
	}
	return int(x.positions[at]), true
}
