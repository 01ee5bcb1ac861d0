package walk

import (
	"context"
	"iter"
	"strings"
)

// Paths yields what was given to Add, clean and sorted. Adding those to another list makes an equal one.
func (l *List) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		if l == nil {
			return
		}
		all, _ := l.paths.root(context.Background()) // which never ends
		for _, r := range all.records {
			path := strings.ReplaceAll(l.paths.key(r), "\x00", "/")
			switch {
			case path == "":
				path = "."
			case r.marks()&opened == 0:
				path = path[:len(path)-1]
			}
			if r.marks()&named != 0 && !yield(path) {
				return
			}
		}
	}
}
