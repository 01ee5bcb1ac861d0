package request

import (
	"encoding/binary"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
)

// Retrying ties together the tries of a run whose link may drop. Package run fills it in.
type Retrying struct {
	// Run is a random number that all its tries have, or 0 if there will be only one.
	Run uint64
	// Began counts the earlier tries that are known to have reached the destination.
	Began int
	// Heard counts the actions that they have reported.
	Heard int
	// Matched is the files that a verification has found right already. Only the source's end needs it.
	Matched PathSet `path:"no"`
	// HasMatched says that there are some.
	HasMatched bool
	// Trees is that of the last event.Start.
	Trees meta.Trees
}

// PathSet is the keys of some paths, in ascending order. It takes 8 bytes for each.
type PathSet string

// KeyOf returns what stands for a path in a PathSet.
func KeyOf(path string) uint64 { return xxh3.HashString(path) }

// NewPathSet takes keys in ascending order.
func NewPathSet(keys []uint64) PathSet {
	set := make([]byte, 0, 8*len(keys))
	for _, key := range keys {
		set = binary.BigEndian.AppendUint64(set, key)
	}
	return PathSet(set)
}

// Has reports whether the path is in the set.
func (s PathSet) Has(path string) bool {
	key := string(binary.BigEndian.AppendUint64(nil, KeyOf(path)))
	_, found := sort.Find(len(s)/8, func(i int) int { return strings.Compare(key, string(s[8*i:8*i+8])) })
	return found
}
