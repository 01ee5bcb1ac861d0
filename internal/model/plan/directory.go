package plan

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// AdmitDirectory says what to do at the name of a source directory, where the
// destination has old, or nothing. The answers are Keep, Create, Skip and Refuse.
// empty says that nothing in it is to be copied.
func AdmitDirectory(p *Policy, src, old *meta.Stat, implied, empty bool) Decision {
	switch {
	case old == nil && p.Skip.New:
		return Decision{Op: Skip}
	case old == nil:
	case old.IsDir():
		return Decision{Op: Keep}
	case p.Skip.Existing && empty: // so nothing fails to arrive
		return Decision{Op: Skip}
	case p.Skip.Existing, p.IsOnlyAWay(implied):
		return Decision{Op: Refuse, Why: problem.NotADirectory}
	case p.Existing.KeepOtherTypes:
		return Decision{Op: Refuse, Why: problem.OtherType}
	case p.Existing.NoClobber:
		return Decision{Op: Refuse, Why: problem.Clobber}
	case p.Existing.KeepNewer && !p.IsRsync() && old.IsFile() && p.Compare.IsNewer(old, src):
		return Decision{Op: Refuse, Why: problem.NewerInTheWay}
	}
	return Decision{Op: Create}
}

// MkdirMode closes a new directory to others until it is complete. One whose
// mode is not kept could not be put right after a kill, and starts as it will end.
func (p *Policy) MkdirMode(sourceMode uint32) uint32 {
	if p.Keep.Keeps(meta.Mode) {
		return 0o700
	}
	return changed(sourceMode, p.Disguise.Modes)&0o777 | 0o700
}

// DirectoryFacts is what matters of a directory beside its Facts.
type DirectoryFacts struct {
	// New says that this run made it.
	New bool
	// Unsettable is the metadata of a destination's root that nobody here can set:
	// on FAT it has no time, and on a shared disk it belongs to someone else.
	Unsettable meta.Aspects
}

// DirectoryPlan is the metadata to give a directory once all in it is done.
type DirectoryPlan struct {
	Need Need
	Want meta.Meta
	// Shortfall is what is wrong with an existing directory. If anything is, it is repaired.
	Shortfall meta.Aspects
	// Unkept is what is wrong and will stay so.
	Unkept meta.Aspects
	// AllowedMeanwhile limits its mode, so that new files do not arrive in a
	// directory that is more open than its source.
	AllowedMeanwhile uint32
}

// Directory compares a source directory with its copy, as that was found or made.
func Directory(p *Policy, f *Facts, d DirectoryFacts) DirectoryPlan {
	result := DirectoryPlan{AllowedMeanwhile: ^uint32(0)}
	if d.New {
		result.Want = Wanted(p, f)
		if !p.Keep.Keeps(meta.Mode) { // it was made with the owner's bits added
			result.Want.Mode &^= 0o700 &^ changed(f.Source.Stat.Mode, p.Disguise.Modes)
		}
		return result
	}

	result.Want, result.Shortfall, result.Need = compareMetadata(p, f)
	if !p.IsRsync() {
		result.Unkept = result.Want.Diff(f.Copy.Inode.Meta()) & d.Unsettable
		result.Shortfall &^= d.Unsettable
	}
	if worthTrial(f, result.Shortfall) {
		result.Need = Need{Copy: f.Copy.Inode.lacks(Trial)}
		result.Shortfall = afterTrial(f, result.Want, result.Shortfall)
	}
	if result.Shortfall != 0 {
		result.AllowedMeanwhile = result.Want.Mode | ^uint32(0o77)
		if result.Shortfall&(meta.Group|meta.ACL) != 0 {
			result.AllowedMeanwhile &^= 0o070 &^ (result.Want.Mode << 3)
		}
	}
	return result
}

// AfterDeleting returns the metadata that a directory gets back when entries
// have been deleted from it ahead of the copy.
func AfterDeleting(p *Policy, found meta.Meta) meta.Meta {
	found.Ignored = ^(meta.Mode | meta.Atime)
	if p.Delete.When == BeforeKeepingTimes && p.Keep.Keeps(meta.Mtime) && !p.Keep.OmitDirTimes {
		found.Ignored &^= meta.Mtime
	}
	return found
}

// WithinWindow reports whether a directory's time is near enough to be left.
func (c *Comparison) WithinWindow(want meta.Time, have *meta.Stat) bool {
	return c.Window > 0 && c.compareTimes(Traits{}, want, have) == timesMatch
}
