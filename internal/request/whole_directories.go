package request

import (
	"strings"

	"ringsync/walk"
)

// WithWholeDirectories returns a list by which a directory comes with all that it holds, unless the list
// picks some of that. So no directory is copied empty merely because only its own name was given.
func WithWholeDirectories(list *walk.List) *walk.List {
	whole, held := &walk.List{Recursive: true}, ""
	add := func(path string) {
		if path != "" {
			_ = whole.Add(path) // it was in a list already
		}
	}
	for path := range list.Paths() { // what is below a path follows it
		if !strings.HasPrefix(path, held+"/") {
			add(held)
		}
		held = path
	}
	add(held)
	return whole
}
