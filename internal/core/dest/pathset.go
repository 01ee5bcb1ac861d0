package dest

import (
	"cmp"
	"path/filepath"

	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// PathSet holds paths in the destination.
type PathSet struct {
	exact, folded map[string]bool
	names         map[string]bool // the last component of each, folded
}

// Add puts paths in the set.
func (s *PathSet) Add(paths ...string) {
	if s.exact == nil && len(paths) > 0 {
		s.exact, s.folded, s.names = map[string]bool{}, map[string]bool{}, map[string]bool{}
	}
	for _, path := range paths {
		s.exact[path], s.folded[plan.FoldKey(path)], s.names[plan.FoldKey(filepath.Base(path))] = true, true, true
	}
}

// IsEmpty reports that the set has no paths.
func (s *PathSet) IsEmpty() bool { return s.exact == nil }

// HasPath ignores the differences of spelling that a destination may, if it folds.
func (s *PathSet) HasPath(path string, folds bool) bool {
	return s.exact[path] || folds && s.folded[plan.FoldKey(path)]
}

// Has is HasPath for a name in d, or with no name, for d itself.
func (s *PathSet) Has(d *Dir, name string) bool {
	// The name alone rules most entries out, without the cost of spelling a deep path.
	return !s.IsEmpty() && s.names[plan.FoldKey(cmp.Or(name, d.name))] && s.HasPath(d.PathOf(name), d.mayFold)
}

// HasAtOrBelow reports whether the set has the path, or one below it.
func (s *PathSet) HasAtOrBelow(path string) bool {
	for member := range s.exact {
		if _, inside := fsx.Within(path, member); inside {
			return true
		}
	}
	return false
}
