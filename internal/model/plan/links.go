package plan

import (
	"strings"

	"ringsync/internal/model/meta"
)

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
// to it. firstExisting is the first that has an earlier copy, or -1. rsync puts off
// a new file until its last name, and makes any other entry at its first.
func (p *Policy) Leader(kind meta.Type, names, firstExisting int) int {
	switch {
	case !p.IsRsync(), kind != meta.File:
		return 0
	case firstExisting >= 0:
		return firstExisting
	}
	return names - 1
}

// Candidates returns how many of a file's names, from the leader on, may supply the copy that is kept.
func (p *Policy) Candidates(names int) int {
	if p.IsRsync() {
		return 1
	}
	return names
}

// WouldSplit reports a decision that parts names which may be linked on both sides, where hard links
// are not kept and so each name is judged alone. Such names wait for each other, and are put right as one.
func WouldSplit(p *Policy, f *Facts, decided Op) bool {
	src, old := &f.Source.Stat, &f.Copy.Inode.Stat
	if !p.IsRsync() || p.Keep.Keeps(meta.HardLinks) || f.InOrder || f.Copy.InReference || src.Links < 2 || old.Links < 2 {
		return false
	}
	if decided == Create && !src.IsFile() { // which is how these get new metadata
		content, need := readContent(f)
		return content == sameContent && !need.Any()
	}
	return decided == RepairApart
}

// Tries bounds the attempts at a source that keeps changing.
func Tries(size int64) int {
	if size > 1<<30 {
		return 2
	}
	return 3
}
