package preflight

import (
	"path/filepath"
	"slices"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// FarSource is a source that is reached over a connection. This machine may still
// have it under another path: through a file server, or from inside a container.
type FarSource struct {
	Spelled string
	// Lineage is its directory, and then each one above that.
	Lineage []operand.Mark
	// Spot is set if it is served by the same kernel.
	Spot fsx.Spot
	// Has reports a selected entry.
	Has func(path string) bool
	// Tops is set for several sources. Each has the marks of one: its own if it is a directory, or else those of the directory that holds it.
	Tops *walk.Tops
	Each []FarSource
}

// pathTo returns the path by which a walk of the source would come to a real path here.
func (f *FarSource) pathTo(place string, isDir bool, selection walk.Options) (path string, reached bool) {
	if f.Tops != nil {
		return f.pathToTop(place, selection, isDir)
	}
	if path, holds := f.Spot.Holds(f.spotOf(place)); holds {
		return path, path == "." || selection.Selects(path, isDir)
	}
	for above := place; ; above = filepath.Dir(above) {
		if operand.MarkOf(above).Is(f.Lineage[0]) {
			path, _ = fsx.Within(above, place)
			return path, path == "." || selection.Selects(path, isDir)
		}
		if above == filepath.Dir(above) {
			return "", false
		}
	}
}

func (f *FarSource) liesIn(place string) bool {
	if f.Tops != nil {
		return slices.ContainsFunc(f.Each, func(own FarSource) bool { return own.liesIn(place) })
	}
	_, holds := f.spotOf(place).Holds(f.Spot)
	return holds || slices.ContainsFunc(f.Lineage, operand.MarkOf(place).Is)
}

func (f *FarSource) spotOf(place string) fsx.Spot {
	if f.Spot.Device == "" {
		return fsx.Spot{}
	}
	return fsx.ReadMounts().SpotOf(place)
}

// checkFarSource is checkSource, as far as marks can tell.
func (s *Site) checkFarSource(selection walk.Options) error {
	far, pair := s.operands.Far, s.operands.Pair
	reaches := func(place string, isDir bool) bool {
		path, reached := far.pathTo(place, isDir, selection)
		return reached && (path != "." || !pair.IsFile())
	}
	if err := far.CheckApart(pair, s.Places.Root.Place.Real, selection); err != nil {
		return err
	}
	s.dropReferences(func(reference string) bool {
		return reaches(reference, true) || !pair.IsFile() && far.liesIn(reference)
	})

	switch backups := s.Places.Backups.Place; {
	case backups == nil:
	case far.liesIn(backups.Real):
		return &problem.Problem{Code: problem.BackupsHoldTree, Path: backups.Real, Other: far.Spelled}
	case reaches(backups.Real, true):
		return &problem.Problem{Code: problem.OutputInSource, Role: problem.Backups, Path: backups.Real}
	}
	if dir := s.Places.ManifestDir.Place; dir != nil && (reaches(dir.Real, true) || reaches(s.manifestPath(), false)) {
		return &problem.Problem{Code: problem.OutputInSource, Role: problem.Manifest, Path: string(s.req.Write.Manifest)}
	}
	return s.checkNotTaken(func(path string) bool {
		if pair.IsFile() {
			return path == pair.DstName
		}
		return far.Has(path)
	})
}

// CheckApart refuses a destination that is the source, holds it, or is a selected part of it.
func (f *FarSource) CheckApart(pair operand.Pair, realDest string, selection walk.Options) error {
	if f.Tops != nil {
		return f.checkTopsApart(pair.DstDir, realDest, selection)
	}
	refusal := &problem.Problem{Path: pair.DstDir, Other: f.Spelled}
	switch path, reached := f.pathTo(realDest, true, selection); {
	case pair.IsFile() && path == "." && pair.SrcName == pair.DstName:
		return &problem.Problem{Code: problem.SameFile, Path: pair.Dst(pair.SrcName), Other: fsx.Under(f.Spelled, pair.SrcName)}
	case pair.IsFile():
		return nil
	case path == ".":
		refusal.Code = problem.SameDirectory
	case reached:
		refusal.Code, refusal.Err = problem.DestInSource, problem.At(problem.ExcludeIt, "/"+path)
	case f.liesIn(realDest):
		refusal.Code = problem.SourceInDest
	default:
		return nil
	}
	return refusal
}
