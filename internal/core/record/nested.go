package record

import (
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// Ancestor is a directory above a source, by hashes of its real path and of the name that leads down from it.
type Ancestor struct{ Path, Child uint64 }

func ancestorsOf(realDir string) (above []Ancestor) {
	for dir := realDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		above = append(above, Ancestor{hashOfPath(filepath.Dir(dir), ""), xxh3.HashString(filepath.Base(dir))})
	}
	return above
}

// enclosingPairs yields the directories above both trees, for as long as the same names lead down from them.
func (s *Subject) enclosingPairs(yield func(dest string, source Ancestor) bool) {
	dir := s.Dest
	for _, above := range s.Source.Above {
		if above.Child != xxh3.HashString(filepath.Base(dir)) {
			return
		}
		if dir = filepath.Dir(dir); !yield(dir, above) {
			return
		}
	}
}

// enclosing finds the history of a larger sync, of which this one is a part: s/a to d/a, after s to d.
// It returns no files if there is none, or if the destination has runs of its own to go by.
func enclosing(s *Subject, own files) (files, Tree) {
	for dir, above := range s.enclosingPairs {
		whole := existingFiles(dir, s.IsInTrees)
		h := readHistory(whole)
		if i := h.find(Tree{Machine: s.Source.Tree.Machine, Path: above.Path}); i >= 0 && readHistory(own).Since == 0 {
			return whole, h.Sources[i].Tree
		}
	}
	return "", s.Source.Tree
}
