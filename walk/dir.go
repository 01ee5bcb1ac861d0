package walk

import (
	"hash/maphash"
	"iter"
	"sync"

	"golang.org/x/sys/unix"
)

// Coverage says how much of a directory a walk visits.
type Coverage int

const (
	// Whole is every entry that the filter allows.
	Whole Coverage = iota
	// Listed is only some entries: those that the List names.
	Listed
	// MountPoint is nothing: the walk does not enter this mount or subvolume.
	MountPoint
)

// Dir is an open directory. It is valid from Enter until the last Visit in it.
type Dir struct {
	// FD may be used only as the directory of an *at call.
	FD int
	// Path is relative to the root, which is ".". Name is its last component.
	Path, Name string
	// Source is the tree that FD and Stat belong to; see Options.Merge.
	Source   int
	Stat     unix.Stat_t
	Coverage Coverage
	// Implied says that it is selected only because the List names a path below it.
	Implied bool
	// Filter is what Filter.In returned for this directory in Source. It judges
	// the directory's entries, and is nil if there are no rules.
	Filter Filter
	// Lazy may be set in Enter by a visitor that opens every regular file anyway.
	// They are then visited without a stat, if the filesystem lists types.
	Lazy bool

	listing listing

	indexNames sync.Once
	seed       maphash.Seed
	byName     []int32 // a hash table of indexes into listing, plus one; a map takes five times the room
}

// Names yields the names of the selected entries.
func (d *Dir) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range d.listing.len() {
			if !yield(d.listing.at(i).Name) {
				return
			}
		}
	}
}

// Files returns how many of the selected entries are not directories.
func (d *Dir) Files() int {
	subdirs := d.listing.subdirs()
	return d.listing.len() - subdirs.len()
}

// Has reports whether a selected entry has exactly this name.
func (d *Dir) Has(name string) bool {
	d.indexNames.Do(func() {
		d.seed, d.byName = maphash.MakeSeed(), make([]int32, 2*d.listing.len()+1)
		for i := range d.listing.len() {
			*d.slot(d.listing.at(i).Name) = int32(i + 1)
		}
	})
	return *d.slot(name) != 0
}

// slot returns the name's place in byName, or the free one that it would take.
func (d *Dir) slot(name string) *int32 {
	size := uint64(len(d.byName))
	i := maphash.String(d.seed, name) % size
	for d.byName[i] != 0 && d.listing.at(int(d.byName[i]-1)).Name != name {
		i = (i + 1) % size
	}
	return &d.byName[i]
}

// absorb adds what one source has of the directory. The first gives it its
// descriptor and its state.
func (d *Dir) absorb(part *Dir) {
	d.Coverage = min(d.Coverage, part.Coverage)
	if d.FD < 0 {
		d.FD, d.Stat, d.Filter, d.listing, d.Implied = part.FD, part.Stat, part.Filter, part.listing, part.Implied
	} else {
		d.Implied = d.Implied && part.Implied
		d.listing.entries = append(d.listing.entries, part.listing.entries...)
	}
}
