// Package preflight resolves every path that a run writes to or links from,
// checks each against the source, and refuses a run that could harm it. It
// changes nothing.
package preflight

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Operands is what a check needs beside the request.
type Operands struct {
	Pair operand.Pair
	// SpellSource is set if the user knows the merged trees by other paths than those that open them here.
	SpellSource func(tree int, path string) string
	// Far is set if the source cannot be opened here.
	Far *FarSource
	// Within, if set, is a real path that every place must lie in.
	Within string
}

// Site is where a run takes place, checked and open.
type Site struct {
	Places dest.Places
	// Reserved is the paths in the destination of the backups, the manifest and
	// the references, and Sources those that are part of a source.
	Reserved, Sources dest.PathSet
	Mounts            fsx.Mounts
	// Warnings are for the caller to pass on, if the run goes ahead.
	Warnings []*problem.Problem

	req         *request.Request
	operands    Operands
	realSources []string
	sourceRoots []string // the real paths of sources that lie in the destination
}

// Check returns the site, which the caller closes.
func Check(req *request.Request, operands Operands, selection walk.Options) (*Site, error) {
	if err := RequireMounts(req.Mounts); err != nil {
		return nil, err
	}
	s := &Site{req: req, operands: operands, Mounts: fsx.ReadMounts()}
	if err := s.check(selection); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Site) check(selection walk.Options) error {
	if err := s.locateDest(); err != nil {
		return err
	}
	if err := s.locateOutputs(); err != nil {
		return err
	}
	if err := s.locateScratch(); err != nil {
		return err
	}
	if err := s.checkWithin(); err != nil {
		return err
	}
	if err := s.checkNames(selection.Tops); err != nil {
		return err
	}
	if s.operands.Far != nil {
		return cmp.Or(s.checkFarSource(selection), s.checkParents())
	}
	if selection.Tops != nil {
		return cmp.Or(s.checkTops(selection), s.checkParents())
	}
	first := walk.Source{Root: s.operands.Pair.SrcDir, Filter: selection.Filter, List: selection.List}
	for i, one := range append([]walk.Source{first}, selection.Merge...) {
		selection.Filter, selection.List = one.Filter, one.List
		if err := s.checkSource(i, one.Root, selection); err != nil {
			return err
		}
	}
	return s.checkParents()
}

// RequireMounts refuses the first path that is no mount point.
func RequireMounts(paths []request.Path) error {
	for _, given := range paths {
		path := string(given)
		mounted, err := fsx.Path(path).IsMountPoint()
		if err != nil {
			return &problem.Problem{Code: problem.Unusable, Role: problem.RequiredMount, Path: path, Err: err}
		}
		if !mounted || path == "" {
			return problem.At(problem.NotMounted, path)
		}
	}
	return nil
}

// checkWithin judges the places once they are open, so no symlink that changes can get past it.
func (s *Site) checkWithin() error {
	for _, held := range s.held() {
		if held.Place == nil || s.operands.Within == "" {
			continue
		}
		if _, inside := fsx.Within(s.operands.Within, held.Place.Real); !inside {
			return problem.At(problem.OutsideRoot, s.operands.Pair.DstDir)
		}
	}
	return nil
}

func (s *Site) held() []dest.Spelled {
	return append([]dest.Spelled{s.Places.Root, s.Places.Backups, s.Places.ManifestDir, s.Places.Partials, s.Places.Scratch}, s.Places.References...)
}

func (s *Site) locateDest() (err error) {
	root := &s.Places.Root
	root.Path = s.operands.Pair.DstDir
	if root.Place, err = operand.Locate(root.Path); err != nil {
		return &fs.PathError{Op: "open destination", Path: root.Path, Err: errors.Unwrap(err)}
	}
	return nil
}

// checkParents takes a missing parent for a disk that is not mounted.
func (s *Site) checkParents() error {
	if s.req.Write.MakeParents {
		return nil
	}
	parent := s.operands.Pair.DstDir
	if !s.operands.Pair.Renames && !operand.IsDirectory(parent) {
		parent, _ = operand.Split(parent)
	}
	if _, err := os.Stat(parent); err != nil {
		return problem.At(problem.NoParent, parent)
	}
	if dir := s.Places.ManifestDir; dir.Place != nil && !dir.Place.Exists() && !s.req.Write.RepeatsManifest && dir.Place.Real != s.Places.Root.Place.Real {
		return problem.Entry("write manifest in", dir.Path, unix.ENOENT)
	}
	return nil
}

// inDest returns the paths by which the destination shows a real path.
func (s *Site) inDest(realPath string) []string {
	return operand.Inside(s.Mounts, s.Places.Root.Place.Real, realPath)
}

// Close frees the places.
func (s *Site) Close() {
	for _, held := range s.held() {
		held.Place.Close()
	}
}

// LostMount returns a mount below a source that has gone since the check, if there is one.
func (s *Site) LostMount() string {
	for _, root := range s.realSources {
		if point := s.Mounts.LostBelow(root); point != "" {
			return point
		}
	}
	return ""
}

// CheckOpen refuses an open directory that lies outside within, unless that is empty.
func CheckOpen(within string, fd int, spelled string) error {
	if within == "" {
		return nil
	}
	path, err := fsx.PathOf(fd)
	if _, inside := fsx.Within(within, path); err != nil || !inside {
		return problem.At(problem.OutsideRoot, spelled)
	}
	return nil
}
