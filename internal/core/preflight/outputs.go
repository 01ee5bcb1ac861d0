package preflight

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/core/dest"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// locateOutputs resolves the references, the backups and the manifest, and reserves them.
func (s *Site) locateOutputs() error {
	for _, name := range s.req.Write.LinkDests {
		s.locateReference(string(name))
	}
	if s.req.Write.BackupDir != "" {
		if err := s.locateBackups(s.fromDest(string(s.req.Write.BackupDir))); err != nil {
			return err
		}
	}
	if s.req.Write.Manifest != "" {
		return s.locateManifest(string(s.req.Write.Manifest))
	}
	return nil
}

// fromDest spells a path that is relative to the destination.
func (s *Site) fromDest(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return s.operands.Pair.DstDir + "/" + path
}

// reserve keeps a path from being changed, with the symlinks that it passes through.
func (s *Site) reserve(spelled string) { s.reserveEach(operand.Steps(spelled)) }

func (s *Site) reserveEach(realPaths []string) {
	for _, path := range realPaths {
		s.Reserved.Add(s.inDest(path)...)
	}
}

// noteOutput records the directories of the destination that the run will write below.
func (s *Site) noteOutput(realPath string) {
	for _, path := range s.inDest(realPath) {
		for path != "." {
			path = filepath.Dir(path)
			s.Places.AboveOutputs.Add(path)
		}
	}
}

func (s *Site) locateReference(name string) {
	s.reserve(s.fromDest(name))
	switch place, err := operand.Locate(s.fromDest(name)); {
	case err != nil:
		s.passOver(name, errors.Unwrap(err))
	case !place.Exists():
		s.passOver(place.Real, unix.ENOENT)
		place.Close()
	default:
		s.Places.References = append(s.Places.References, dest.Spelled{Place: place, Path: name})
	}
}

func (s *Site) passOver(reference string, why error) {
	s.Warnings = append(s.Warnings, &problem.Problem{Code: problem.ReferenceUnusable, Path: reference, Err: why})
}

// dropReferences passes over those that overlap a source. A link made from one
// would change the source's own inode, and be no copy.
func (s *Site) dropReferences(overlaps func(realPath string) bool) {
	s.Places.References = slices.DeleteFunc(s.Places.References, func(reference dest.Spelled) bool {
		if !overlaps(reference.Place.Real) {
			return false
		}
		s.passOver(reference.Place.Real, problem.InSource)
		reference.Place.Close()
		return true
	})
}

func (s *Site) locateBackups(spelled string) error {
	place, err := operand.Locate(spelled)
	if err != nil {
		return &problem.Problem{Code: problem.Unusable, Role: problem.Backups, Path: spelled, Err: errors.Unwrap(err)}
	}
	s.Places.Backups = dest.Spelled{Place: place, Path: place.Real}
	s.reserve(spelled)
	s.noteOutput(place.Real)
	return s.checkNotInBackups(s.Places.Root.Place.Real)
}

func (s *Site) checkNotInBackups(tree string) error {
	if backups := s.Places.Backups.Place; backups != nil && len(operand.Inside(s.Mounts, backups.Real, tree)) > 0 {
		return &problem.Problem{Code: problem.BackupsHoldTree, Path: backups.Real, Other: tree}
	}
	return nil
}

func (s *Site) locateManifest(path string) error {
	dir, name := operand.Split(path)
	place, err := operand.Locate(dir)
	if err != nil {
		return problem.Entry("write manifest in", dir, errors.Unwrap(err))
	}
	s.Places.ManifestDir, s.Places.ManifestName = dest.Spelled{Place: place, Path: dir}, name
	s.reserve(path)
	s.noteOutput(s.manifestPath())
	if err := unix.Faccessat(place.Base, ".", unix.W_OK, 0); err != nil && !s.opensUp(place) {
		return problem.Entry("write manifest in", dir, err)
	}
	switch st, err := fsx.At(place.Base, name).Stat(); {
	case !place.Exists() || err != nil:
	case !fsx.IsRegular(&st):
		return problem.At(problem.ManifestNotAFile, path)
	default:
		return manifest.CheckReplaceable(fsx.At(place.Base, name), path, s.req.Hash, s.req.HashIsChosen)
	}
	return nil
}

// opensUp reports a directory that the run makes writable for as long as it writes there.
func (s *Site) opensUp(place *operand.Place) bool {
	st, err := fsx.FD(place.Base).Stat()
	return err == nil && st.Mode&unix.S_IWUSR == 0 && int(st.Uid) == os.Geteuid() && !s.operands.Pair.IsFile() && len(s.inDest(place.Real)) > 0
}

// manifestPath is real, or empty if there is no manifest.
func (s *Site) manifestPath() string {
	if dir := s.Places.ManifestDir.Place; dir != nil {
		return filepath.Join(dir.Real, s.Places.ManifestName)
	}
	return ""
}

// checkOutputs refuses backups or a manifest that the run would both write to and sync.
func (s *Site) checkOutputs(src *sourceTree) error {
	if backups := s.Places.Backups.Place; backups != nil {
		if err := s.checkNotInBackups(src.real); err != nil {
			return err
		}
		if point := src.shownBelow(backups.Real); point != "" {
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Backups, Path: point}
		}
		if _, inside := src.pathTo(backups.Real, true); inside {
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Backups, Path: backups.Real}
		}
	}
	if dir := s.Places.ManifestDir.Place; dir != nil {
		if _, inside := src.pathTo(dir.Real, true); inside { // its temporary file would be there too
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Manifest, Path: string(s.req.Write.Manifest)}
		}
		if _, inside := src.pathTo(s.manifestPath(), false); inside {
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Manifest, Path: s.manifestPath()}
		}
	}
	return s.checkNotTaken(func(path string) bool { return src.isCopiedTo(path, dest.MayFold(s.Places.Root.Place.Base)) })
}

// checkNotTaken refuses backups or a manifest at a path in the destination that an entry is copied to.
func (s *Site) checkNotTaken(isCopiedTo func(path string) bool) error {
	check := func(role problem.Role, place string) error {
		for _, path := range s.inDest(place) {
			if isCopiedTo(path) {
				return &problem.Problem{Code: problem.OutputTaken, Role: role, Path: place, Other: path}
			}
		}
		return nil
	}
	if backups := s.Places.Backups.Place; backups != nil {
		if err := check(problem.Backups, backups.Real); err != nil {
			return err
		}
	}
	if partials := s.Places.Partials.Place; partials != nil {
		if err := check(problem.Partials, partials.Real); err != nil {
			return err
		}
	}
	if s.Places.ManifestDir.Place == nil {
		return nil
	}
	return check(problem.Manifest, s.manifestPath())
}
