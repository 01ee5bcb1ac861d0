package ignore

import (
	"iter"

	"ringsync/walk"
)

// IsMarkedRoot reports the top of a source of which a marker, or the tag of a cache, leaves out all else.
// rules and selected are those of the directory at dirPath.
func IsMarkedRoot(rules walk.Filter, dirPath string, selected func() iter.Seq[string]) bool {
	f, ok := rules.(*Filter)
	if !ok || dirPath != "." || !FoundIn(f, dirPath).Marked {
		return false
	}
	for name := range selected() {
		if !f.opts.isMarker(name) { // the user's own patterns have let it in
			return false
		}
	}
	return true
}
