package preflight

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// This file checks the directories that hold files only on their way to the destination.

func (s *Site) locateScratch() (err error) {
	if s.req.Write.PartialDir != "" {
		if s.Places.Partials, err = locateFor(problem.Partials, string(s.req.Write.PartialDir)); err != nil {
			return err
		}
		// A file that is in it loses its name once the file of that name is complete.
		if place := s.Places.Partials.Place.Real; slices.Contains(s.inDest(place), ".") {
			return &problem.Problem{Code: problem.OutputTaken, Role: problem.Partials, Path: place, Other: "."}
		}
	}
	if s.req.Write.ScratchDir == "" {
		return nil
	}
	if s.Places.Scratch, err = locateFor(problem.Scratch, s.fromDest(string(s.req.Write.ScratchDir))); err == nil && !s.Places.Scratch.Place.Exists() {
		return &problem.Problem{Code: problem.Unusable, Role: problem.Scratch, Path: string(s.req.Write.ScratchDir), Err: unix.ENOENT}
	}
	return err
}

func locateFor(role problem.Role, spelled string) (dest.Spelled, error) {
	place, err := operand.Locate(spelled)
	if err != nil {
		return dest.Spelled{}, &problem.Problem{Code: problem.Unusable, Role: role, Path: spelled, Err: errors.Unwrap(err)}
	}
	return dest.Spelled{Place: place, Path: spelled}, nil
}

// checkScratch refuses those that would be written to in a source.
func (s *Site) checkScratch(src *sourceTree) error {
	if src.pair.IsFile() {
		s.Places.FileSources.Add(s.inDest(src.real)...)
	}
	if place := s.Places.Scratch.Place; place != nil {
		// Above a source that is only some of its entries, such as /tmp, there is no harm.
		if path, inside := src.pathTo(place.Real, true); inside && (path != "." || src.selection.List == nil || src.selection.Selects(fsx.TempName{}.String(), false)) {
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Scratch, Path: place.Real}
		}
	}
	if place := s.Places.Partials.Place; place != nil {
		if _, inside := src.pathTo(place.Real, true); inside || slices.Contains(operand.Inside(s.Mounts, src.real, place.Real), ".") {
			return &problem.Problem{Code: problem.OutputInSource, Role: problem.Partials, Path: place.Real}
		}
	}
	return nil
}
