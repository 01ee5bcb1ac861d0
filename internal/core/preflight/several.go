package preflight

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Each of several sources has a copy of its own. So one may lie in the destination, as long as that is beside all the copies.

// checkNames refuses two that the destination could take for one.
func (s *Site) checkNames(tops *walk.Tops) error {
	if tops == nil || !dest.MayFold(s.Places.Root.Place.Base) {
		return nil
	}
	names := map[string]string{}
	for _, top := range tops.All() {
		key := plan.FoldKey(top.Name)
		if other, isTaken := names[key]; isTaken {
			return &problem.Problem{Code: problem.NamesAlike, Path: tops.Spell(top.Name), Other: tops.Spell(other)}
		}
		names[key] = top.Name
	}
	return nil
}

func (s *Site) checkTops(selection walk.Options) error {
	tops := selection.Tops
	paths := operand.RealPaths(tops)
	for i, top := range tops.All() {
		src := &sourceTree{spelled: tops.Path(top.Name), shown: tops.Spell(top.Name), real: paths[i], top: top, selection: selection, mounts: s.Mounts}
		if s.operands.SpellSource != nil {
			src.shown = s.operands.SpellSource(top.Tree, top.Name)
		}
		if err := s.checkTop(src, tops); err != nil {
			return err
		}
	}
	return nil
}

func (s *Site) checkTop(src *sourceTree, tops *walk.Tops) (err error) {
	if src.fd, err = fsx.Open(unix.AT_FDCWD, tops.Dirs[src.top.Tree], unix.O_PATH|unix.O_DIRECTORY, 0, true); err != nil {
		return problem.Entry("open source", src.shown, err)
	}
	defer fsx.Close(src.fd)
	paths, spelledDest := s.inDest(src.real), s.operands.Pair.DstDir
	switch name, isInCopy := operand.CopyHolding(tops, paths); {
	case slices.Contains(paths, src.top.Name):
		return sameEntry(src.top, src.shown, spelledDest)
	case isInCopy:
		return &problem.Problem{Code: problem.SourceInDest, Path: fsx.Under(spelledDest, name), Other: src.shown}
	case slices.Contains(paths, "."):
		return &problem.Problem{Code: problem.SameDirectory, Path: spelledDest, Other: src.shown}
	case len(paths) > 0:
		s.Sources.Add(paths...)
		s.sourceRoots = append(s.sourceRoots, src.real)
	default:
		if err := s.checkNotInSource(src); err != nil {
			return err
		}
	}
	if src.top.IsLink && s.Places.Root.Place.Exists() { // the link must not be replaced by the copy of what it leads to
		for _, link := range operand.Symlinks(src.spelled) {
			if name, isInCopy := operand.CopyHolding(tops, s.inDest(link)); isInCopy {
				return &problem.Problem{Code: problem.SourceInDest, Path: fsx.Under(spelledDest, name), Other: src.shown}
			}
		}
	}
	return s.admit(src)
}

func sameEntry(top walk.Top, shown, spelledDest string) error {
	code := problem.SameFile
	if top.IsDir {
		code = problem.SameDirectory
	}
	return &problem.Problem{Code: code, Path: fsx.Under(spelledDest, top.Name), Other: shown}
}

// pathToTop is pathTo for several sources.
func (f *FarSource) pathToTop(place string, selection walk.Options, isDir bool) (path string, reached bool) {
	for i, top := range f.Tops.All() {
		if path, holds := f.Each[i].pathTo(place, isDir, walk.Options{}); holds && top.IsDir {
			if path = filepath.Join(top.Name, path); selection.Selects(path, isDir) {
				return path, true
			}
		}
	}
	return "", false
}

// checkTopsApart is checkTop, as far as marks can tell.
func (f *FarSource) checkTopsApart(spelledDest, realDest string, selection walk.Options) error {
	for i, top := range f.Tops.All() {
		own := &f.Each[i]
		path, holdsDest := own.pathTo(realDest, true, walk.Options{})
		if inWalk := filepath.Join(top.Name, path); holdsDest && top.IsDir && selection.Selects(inWalk, true) {
			return &problem.Problem{Code: problem.DestInSource, Path: spelledDest, Other: own.Spelled, Err: problem.At(problem.ExcludeIt, "/"+inWalk)}
		}
		if !own.liesIn(realDest) {
			continue
		}
		if toCopy, _ := own.pathTo(filepath.Join(realDest, top.Name), true, walk.Options{}); path == "." || toCopy == "." && top.IsDir {
			return sameEntry(top, own.Spelled, spelledDest)
		}
		for _, other := range f.Tops.All() {
			if other.IsDir && own.liesIn(filepath.Join(realDest, other.Name)) {
				return &problem.Problem{Code: problem.SourceInDest, Path: fsx.Under(spelledDest, other.Name), Other: own.Spelled}
			}
		}
	}
	return nil
}
