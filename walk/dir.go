package walk

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// Coverage says how much of a directory a walk visits.
type Coverage int

const (
	// Whole is every entry that the filter allows.
	Whole Coverage = iota
	// Listed is only some entries: those that the List names.
	Listed
	// MountPoint is nothing: the walk does not enter this filesystem.
	MountPoint
)

// Dir is an open directory. It is valid from Enter until the last Visit in it.
type Dir struct {
	// FD may be used only as the directory of an *at call.
	FD int
	// Path leads from the root, which is ".", and Name is its last component.
	Path, Name string
	// Source is the tree that FD and Stat belong to; see Options.Merge.
	Source   int
	Stat     unix.Stat_t
	Coverage Coverage
	// Lazy may be set in Enter by a visitor that opens every regular file
	// anyway. Those are then visited without a stat, where the listing gives types.
	Lazy bool

	entries []fsx.Dirent // subdirectories first, then by inode, as they lie on disk
	subdirs int

	sortNames sync.Once
	byName    []int32
}

// Names yields the names of the selected entries.
func (d *Dir) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, entry := range d.entries {
			if !yield(entry.Name) {
				return
			}
		}
	}
}

// Has reports whether a selected entry has exactly this name.
func (d *Dir) Has(name string) bool {
	d.sortNames.Do(func() {
		d.byName = make([]int32, len(d.entries))
		for i := range d.byName {
			d.byName[i] = int32(i)
		}
		slices.SortFunc(d.byName, func(a, b int32) int { return strings.Compare(d.entries[a].Name, d.entries[b].Name) })
	})
	_, found := slices.BinarySearchFunc(d.byName, name, func(i int32, name string) int {
		return strings.Compare(d.entries[i].Name, name)
	})
	return found
}

// absorb adds what one source has of the directory. The first gives it its
// descriptor and its state.
func (d *Dir) absorb(part *Dir) {
	if d.Coverage = min(d.Coverage, part.Coverage); d.FD < 0 {
		d.FD, d.Stat, d.entries = part.FD, part.Stat, part.entries
	} else {
		d.entries = append(d.entries, part.entries...)
	}
}

func isDir(entry fsx.Dirent) bool { return entry.Type == unix.DT_DIR }

// dropDuplicates keeps one entry of each name: the first directory, or with
// none, the first entry. It returns the later sources of each directory.
func (d *Dir) dropDuplicates() (alsoIn map[string][]int) {
	alsoIn = map[string][]int{}
	first, kept := map[string]int{}, d.entries[:0]
	for _, entry := range d.entries {
		switch i, seen := first[entry.Name]; {
		case !seen:
			first[entry.Name], kept = len(kept), append(kept, entry)
		case isDir(entry) && isDir(kept[i]):
			alsoIn[entry.Name] = append(alsoIn[entry.Name], int(entry.Source))
		case isDir(entry):
			kept[i] = entry
		}
	}
	d.entries = kept
	return alsoIn
}

func (d *Dir) sort() {
	slices.SortFunc(d.entries, func(a, b fsx.Dirent) int {
		switch {
		case isDir(a) && !isDir(b):
			return -1
		case isDir(b) && !isDir(a):
			return 1
		case a.Source != b.Source:
			return cmp.Compare(a.Source, b.Source)
		case a.Order != b.Order:
			return cmp.Compare(a.Order, b.Order)
		}
		return strings.Compare(a.Name, b.Name)
	})
	for d.subdirs < len(d.entries) && isDir(d.entries[d.subdirs]) {
		d.subdirs++
	}
}
