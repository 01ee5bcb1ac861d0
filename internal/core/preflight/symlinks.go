package preflight

import (
	"path/filepath"
	"slices"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A symlink that the source follows can lead anywhere. These methods judge the real paths that such links lead to.

// IsWritten reports whether the run may write to a real path.
func (s *Site) IsWritten(realPath string) bool {
	root := s.Places.Root.Place.Real
	if pair := s.operands.Pair; pair.IsFile() {
		root = filepath.Join(root, pair.DstName)
	}
	holdsIt := func(dir string) bool { return s.holds(dir, realPath) }
	return s.isOutput(realPath) || holdsIt(root) && !slices.ContainsFunc(s.sourceRoots, holdsIt)
}

// Written returns the real paths at and below which the run may write.
func (s *Site) Written() []string {
	paths := []string{filepath.Join(s.Places.Root.Place.Real, s.operands.Pair.DstName)}
	if backups := s.Places.Backups.Place; backups != nil {
		paths = append(paths, backups.Real)
	}
	if manifest := s.manifestPath(); manifest != "" {
		paths = append(paths, manifest)
	}
	return paths
}

func (s *Site) isOutput(realPath string) bool {
	backups := s.Places.Backups.Place
	return realPath == s.manifestPath() || backups != nil && s.holds(backups.Real, realPath)
}

// IsWrittenOrLinked reports whether the run may write to a real path, or link from it.
func (s *Site) IsWrittenOrLinked(realPath string) bool {
	holdsIt := func(reference dest.Spelled) bool { return s.holds(reference.Place.Real, realPath) }
	return s.IsWritten(realPath) || s.isManifestDir(realPath) || slices.ContainsFunc(s.Places.References, holdsIt)
}

// holds compares paths and bind mounts only, since it is asked of every directory.
func (s *Site) holds(dir, realPath string) bool {
	return slices.ContainsFunc(s.Mounts.Aliases(realPath), func(alias string) bool {
		_, inside := fsx.Within(dir, alias)
		return inside
	})
}

// isManifestDir reports where the manifest and its temporary file are written, outside the destination.
func (s *Site) isManifestDir(realPath string) bool {
	dir := s.Places.ManifestDir.Place
	return dir != nil && dir.Real == realPath && len(s.inDest(realPath)) == 0
}

// KeepOutOf makes a real path that the source's symlink leads to part of the source.
func (s *Site) KeepOutOf(link, realPath string) error {
	if realPath == s.manifestPath() || s.isManifestDir(realPath) {
		return &problem.Problem{Code: problem.LinkToOutput, Role: problem.Manifest, Path: link}
	}
	if s.isOutput(realPath) {
		return &problem.Problem{Code: problem.LinkToOutput, Role: problem.Backups, Path: link}
	}
	s.Sources.Add(s.inDest(realPath)...)
	s.dropReferences(func(reference string) bool { return s.holds(reference, realPath) })
	return nil
}
