package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// checkMerged puts each further source through the checks of the first.
func (s *site) checkMerged(opts Options) error {
	for _, source := range s.selection.Merge {
		other := *s
		other.pair.SrcDir, other.selection.Filter, other.selection.List = source.Root, source.Filter, source.List
		opts.Source = source.Root
		err := other.openSource(opts)
		if err == nil {
			err = other.checkOverlap(opts)
		}
		s.protected, s.sources = other.protected, other.sources
		if err == nil {
			err = other.placeExtras(opts)
		}
		if other.sourceFD >= 0 {
			fsx.Close(other.sourceFD)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOverlap refuses trees in which writing to one would write to the other.
// Mounts below either root count, since a bind mount can show one in the other.
func (s *site) checkOverlap(opts Options) error {
	src, dst := text.Quote(opts.Source), text.Quote(opts.Dest)
	if s.pair.IsFile() {
		if sameFile(s.pair.Src(s.pair.SrcName), s.pair.Dst(s.pair.SrcName)) {
			return fmt.Errorf("%s and %s are the same file", text.Quote(s.pair.Src(s.pair.SrcName)), text.Quote(s.pair.Dst(s.pair.SrcName)))
		}
		return nil
	}
	if slices.Contains(operand.Inside(s.mounts, s.realDest, s.realSource), ".") {
		return fmt.Errorf("%s and %s are the same directory, so entries would be copied onto themselves", src, dst)
	}
	if paths := operand.Inside(s.mounts, s.realDest, s.realSource); len(paths) > 0 {
		if opts.Layout != nil { // the run then keeps out of it
			s.sources = append(s.sources, paths...)
			s.protect(s.pair.SrcDir)
			return nil
		}
		return fmt.Errorf("source %s is inside destination %s; choose trees that do not overlap", src, dst)
	}
	if path, ok := s.selectedInSource(s.realDest, true); ok {
		return fmt.Errorf("destination %s is inside source %s; put it elsewhere, or pass --exclude %s", dst, src, text.Quote("/"+path))
	}

	for _, point := range s.mounts.Below(s.realDest) {
		if _, ok := s.selectedInSource(point, true); ok {
			return fmt.Errorf("the mount at %s shows part of source %s inside destination %s", text.Quote(point), src, dst)
		}
	}
	for _, point := range s.mounts.Below(s.realSource) {
		path, _ := fsx.Within(s.realSource, point)
		if s.reaches(path, true) && len(operand.Inside(s.mounts, s.realDest, point)) > 0 {
			return fmt.Errorf("the mount at %s shows part of destination %s inside source %s", text.Quote(point), dst, src)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// selectedInSource returns the path by which the walk would come to a place.
func (s *site) selectedInSource(place string, isDir bool) (string, bool) {
	for _, path := range operand.Inside(s.mounts, s.realSource, place) {
		if s.reaches(path, isDir) {
			return path, true
		}
	}
	return "", false
}

// reaches reports whether the walk would read what lies at path in the source.
func (s *site) reaches(path string, isDir bool) bool {
	if path == "." {
		return !s.pair.IsFile()
	}
	root, _ := fsx.FD(s.sourceFD).Stat()
	for above := path; s.selection.OneFileSystem && above != "."; above = filepath.Dir(above) {
		if st, err := fsx.At(s.sourceFD, above).Stat(); err == nil && st.Dev != root.Dev {
			return false
		}
	}
	return s.selection.Selects(path, isDir)
}
