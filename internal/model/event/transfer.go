package event

import (
	"ringsync/internal/model/meta"
)

// Start is what rsync's operands have turned out to mean. It is known before the first action.
type Start struct {
	// Roots are the directories in which the sources begin, and Dest the one that receives them.
	Roots []string
	Dest  string
	// Renamed is the one entry that takes the destination's name, if there is one.
	Renamed string
	// Missing is how many directories have to be made for the destination.
	Missing int
	// AllAbsolute says that each source keeps its whole path, from the root of its machine.
	AllAbsolute bool

	// Earlier is what the earlier tries of the run have done. Only it and Trees are used outside rsync's dialect.
	Earlier Summary
	// Trees is what the next try is held to.
	Trees meta.Trees
}

// ByKind counts files, directories, symlinks, devices and the rest.
type ByKind [5]int64

// KindOf returns a type's place in ByKind.
func KindOf(kind meta.Type) int {
	switch kind {
	case meta.File:
		return 0
	case meta.Directory:
		return 1
	case meta.Symlink:
		return 2
	case meta.BlockDevice, meta.CharDevice:
		return 3
	}
	return 4
}

// Add counts one entry.
func (b *ByKind) Add(kind meta.Type) { b[KindOf(kind)]++ }

// Census counts the selected entries, changed or not.
type Census struct {
	Entries ByKind
	Bytes   int64 // of files and symlinks
}

// Add counts one entry.
func (c *Census) Add(st *meta.Stat) {
	c.Entries.Add(st.Type())
	if st.IsFile() || st.Type() == meta.Symlink {
		c.Bytes += st.Size
	}
}
