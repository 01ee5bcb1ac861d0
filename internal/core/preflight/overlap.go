package preflight

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// sourceTree is where one source lies. Nothing in it is read here but names and places.
type sourceTree struct {
	spelled, real string
	shown         string // in messages
	// top is set for one of several sources. fd is then the directory that holds it, and the paths of the walk start there.
	top       walk.Top
	fd        int
	pair      operand.Pair
	selection walk.Options
	mounts    fsx.Mounts
}

func (s *Site) checkSource(tree int, root string, selection walk.Options) (err error) {
	src := &sourceTree{spelled: root, pair: s.operands.Pair, selection: selection, mounts: s.Mounts}
	if src.shown = root; s.operands.SpellSource != nil {
		src.shown = s.operands.SpellSource(tree, ".")
	}
	flags := unix.O_PATH
	if selection.List == nil { // it will have to be listed
		flags = unix.O_RDONLY
	}
	if src.fd, err = fsx.Open(unix.AT_FDCWD, root+"/.", flags|unix.O_DIRECTORY, 0, true); err != nil {
		return problem.Entry("open source", root, err)
	}
	defer fsx.Close(src.fd)
	if src.real, err = operand.Real(root); err != nil {
		return err
	}
	if err := s.checkOverlap(src); err != nil {
		return err
	}
	return s.admit(src)
}

// admit keeps the run's outputs and references apart from a source.
func (s *Site) admit(src *sourceTree) error {
	if src.top.Name == "" || src.top.IsDir {
		s.realSources = append(s.realSources, src.real)
	}
	if s.Places.Root.Place.Exists() {
		s.reserveEach(operand.Symlinks(src.spelled))
	}
	s.dropReferences(func(reference string) bool {
		_, inside := src.pathTo(reference, true)
		return inside || !src.pair.IsFile() && len(operand.Inside(s.Mounts, reference, src.real)) > 0
	})
	return cmp.Or(s.checkScratch(src), s.checkOutputs(src))
}

// checkOverlap refuses trees in which writing to one would write to the other.
// Mounts below either root count, since a bind mount can show one in the other.
func (s *Site) checkOverlap(src *sourceTree) error {
	pair := s.operands.Pair
	refuse := func(code problem.Code) *problem.Problem {
		return &problem.Problem{Code: code, Path: pair.DstDir, Other: src.shown}
	}
	if pair.IsFile() {
		if from, to := fsx.Under(src.spelled, pair.SrcName), pair.Dst(pair.SrcName); sameFile(from, to) {
			return &problem.Problem{Code: problem.SameFile, Path: to, Other: fsx.Under(src.shown, pair.SrcName)}
		}
		return nil
	}
	switch paths := s.inDest(src.real); {
	case slices.Contains(paths, "."):
		return refuse(problem.SameDirectory)
	case len(paths) > 0 && !s.req.Policy.IsRsync(): // which lets a source lie inside the destination, and keeps out of it
		return refuse(problem.SourceInDest)
	case len(paths) > 0:
		s.Sources.Add(paths...)
		s.sourceRoots = append(s.sourceRoots, src.real)
		return nil
	}
	return s.checkNotInSource(src)
}

func (s *Site) checkNotInSource(src *sourceTree) error {
	realDest := s.Places.Root.Place.Real
	if src.top.Name != "" && !src.top.IsDir {
		return nil
	}
	if path, inside := src.pathTo(realDest, true); inside {
		return &problem.Problem{Code: problem.DestInSource, Path: s.operands.Pair.DstDir, Other: src.shown, Err: problem.At(problem.ExcludeIt, "/"+path)}
	}

	if point := src.shownBelow(realDest); point != "" {
		return problem.At(problem.MountShowsSource, point)
	}
	for _, point := range s.Mounts.Below(src.real) {
		if path, _ := fsx.Within(src.real, point); src.reaches(filepath.Join(src.top.Name, path), true) && len(s.inDest(point)) > 0 {
			return problem.At(problem.MountShowsDest, point)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// shownBelow returns a mount point below a directory that shows part of the source, if there is one.
func (src *sourceTree) shownBelow(dir string) string {
	for _, point := range src.mounts.Below(dir) {
		if _, inside := src.pathTo(point, true); inside {
			return point
		}
	}
	return ""
}

// pathTo returns the path by which the walk would come to a real path.
func (src *sourceTree) pathTo(place string, isDir bool) (string, bool) {
	for _, path := range operand.Inside(src.mounts, src.real, place) {
		if path = filepath.Join(src.top.Name, path); src.reaches(path, isDir) {
			return path, true
		}
	}
	return "", false
}

// reaches reports whether the walk would read what lies at path.
func (src *sourceTree) reaches(path string, isDir bool) bool {
	if path == "." {
		return !src.pair.IsFile()
	}
	top := cmp.Or(src.top.Name, ".")
	root, _ := fsx.At(src.fd, top+"/.").Place()
	for above := path; src.selection.OneFileSystem && above != top && above != "."; above = filepath.Dir(above) {
		place, err := fsx.At(src.fd, above).Place()
		if err == nil && (place.Dev != root.Dev || place != root && !src.selection.ByDevice) {
			return false
		}
	}
	return src.selection.Selects(path, isDir)
}

// isCopiedTo reports whether a selected entry would be copied to a path in the destination.
func (src *sourceTree) isCopiedTo(path string, folds bool) bool {
	same := func(a, b string) bool { return a == b || folds && plan.FoldKey(a) == plan.FoldKey(b) }
	if src.pair.IsFile() {
		return same(src.pair.DstName, path)
	}
	if name, _, _ := strings.Cut(path, "/"); src.top.Name != "" && !same(name, src.top.Name) {
		return false
	}
	found := "."
	for name := range strings.SplitSeq(path, "/") {
		if _, err := fsx.At(src.fd, fsx.Join(found, name)).Stat(); folds && errors.Is(err, unix.ENOENT) {
			for other, err := range fsx.Names(src.fd, found, src.selection.FollowLinks) {
				if err == nil && same(other, name) {
					name = other
					break
				}
			}
		}
		found = fsx.Join(found, name)
	}
	st, err := fsx.At(src.fd, found).Stat()
	return err == nil && src.reaches(found, fsx.IsDir(&st))
}
