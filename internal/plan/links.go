package plan

import "strings"

// ComparePaths is the order of a file's several names. It is rsync's, in which
// files come before their directory's subdirectories.
func ComparePaths(a, b string) int {
	for {
		nameA, restA, inA := strings.Cut(a, "/")
		nameB, restB, inB := strings.Cut(b, "/")
		switch {
		case inA && !inB:
			return 1
		case inB && !inA:
			return -1
		case !inA:
			return strings.Compare(a, b)
		case nameA != nameB:
			return strings.Compare(nameA+"/", nameB+"/")
		}
		a, b = restA, restB
	}
}

// Leader chooses which of a file's sorted names is copied; the others are linked
// to it. firstExisting is the first that the destination has, or -1.
func (l *Linking) Leader(names, firstExisting int) int {
	switch {
	case !l.ExistingLeads:
		return 0
	case firstExisting >= 0:
		return firstExisting
	}
	return names - 1
}

// Tries bounds the attempts at a source that keeps changing.
func Tries(size int64) int {
	if size > 1<<30 {
		return 2
	}
	return 3
}
