package plan

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// Purpose is why an entry of the destination would go.
type Purpose int

// The purposes.
const (
	Extra    Purpose = iota // the source lacks its name
	InTheWay                // the source has another type at its name
	Outdated                // it would be replaced by its own type, or repaired
)

// Zone is a part of the destination that is not the run's to change.
type Zone int

// The zones, the strictest last.
const (
	Ordinary   Zone = iota
	OtherMount      // on a mount that the run was told to keep out of
	Reserved        // the backups, the manifest, a reference, or a symlink on the way to one
	SourceZone      // part of a source
)

// Removal is an entry that would be removed or replaced.
type Removal struct {
	Purpose Purpose
	Zone    Zone
	// LeadsToReserved says that the run will write below it.
	LeadsToReserved bool
	// Excluded says that the rules spare it.
	Excluded bool
	// Mounted says that it is a mount point, or a filesystem's lost+found.
	Mounted bool
	// HasEntries says that it is a directory that is not empty.
	HasEntries bool
	// LikeUncopied says that it is a file which may be the old copy of a source
	// that was renamed and then failed to arrive.
	LikeUncopied bool
}

// MayRemove is the one gate on every route by which an entry of the destination
// is deleted, replaced or altered. It returns why the entry stays, or problem.None.
func MayRemove(p *Policy, r Removal) problem.Code {
	switch {
	case r.Zone == SourceZone:
		return problem.IsSource
	case r.Zone == Reserved:
		return problem.Protected
	case r.Purpose == Outdated:
		return problem.None
	case r.Purpose == InTheWay && r.HasEntries && p.Delete.When == NotAtAll:
		return problem.NotEmpty
	case r.Excluded && (r.Purpose == Extra || !p.IsRsync()):
		return problem.Excluded
	case r.Zone == OtherMount, r.Mounted:
		return problem.Mounted
	case r.Purpose == InTheWay && r.LeadsToReserved:
		return problem.HoldsProtected
	case r.Purpose == Extra && r.LikeUncopied && !p.Delete.Force:
		return problem.MayBeOnlyCopy
	}
	return problem.None
}

// MayHaveGainedEntries reports whether files may have been moved into a source
// that cannot be read, since its copy was made. src is zero if it has vanished.
func MayHaveGainedEntries(src, copied *meta.Stat) bool {
	return copied.IsDir() && src.Mtime != copied.Mtime
}
