package plan

import (
	"slices"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
)

// This file tells what has happened to a source and to its copy, without reading either. It rests on
// two times that no program can set: the ctime, and the birth. A copy is born after its mtime, and
// a file that someone saves is not.

// History is what the record says of a destination. The zero value knows nothing.
// Its instants are by the destination's clock, unless they are named for the source.
type History struct {
	// Since is when the first run began.
	Since Instant
	// Runs is when this source's runs were writing, and OtherRuns the same for unrelated sources.
	// They include the births of true copies that other programs have made.
	Runs, OtherRuns Spans
	// Copied is the mtimes of true copies that are not born after them, such as those updated in place.
	Copied Spans
	// Standing is the stamps of the files whose conflicts have not been settled.
	Standing map[uint64]bool
	// Carried is when a run in the other direction began, which took all that was here to the source.
	Carried Instant
	// Last is the last run that looked at the same entries, to its end.
	Last Pass
	// SourceAhead is by how much the source's clock is.
	SourceAhead Instant
}

// Pass is the times of one run.
type Pass struct {
	SourceStart Instant `cbor:"source"`
	Start       Instant `cbor:"start"`
	End         Instant `cbor:"end"`
}

// DirHistory is the history as it bears on the entries of one directory.
type DirHistory struct {
	*History
	// HasCtime says that the source's filesystem has true ctimes, and IsLocal that its clock is its machine's.
	HasCtime, IsLocal bool
	// Checked says that the Last run left a true copy of each, from this very directory.
	// Displaced says that it found another directory under the path.
	Checked, Displaced bool
	// SourceMoved is when it, or one above it, last looks to have been renamed.
	SourceMoved Instant
	// CopyRearranged says that another program has changed the names in its copy since the
	// Last run, and CopyMoved that the copy, or one above it, looks to have been renamed.
	CopyRearranged, CopyMoved bool
	// InCamera says that it is, or lies below, a camera's directory, such as DCIM, and OnCard that it is on FAT or the like.
	InCamera, OnCard bool
}

// MovedAt returns when a directory looks to have been renamed, or zero. That dates its parent, but not its own content.
func MovedAt(dir *meta.Stat, parentMtime meta.Time) Instant {
	if dir.Ctime == dir.Mtime || parentMtime.Compare(dir.Ctime) < 0 {
		return 0
	}
	return latest(dir.Ctime)
}

// isTouchedByOthers reports an inode of the destination to which something has happened since the Last run, and not in a run.
func (h *History) isTouchedByOthers(st *meta.Stat) bool {
	at := InstantOf(st.Ctime)
	return h.Last.End != 0 && at > h.Last.End && !h.Runs.Has(at) && !h.OtherRuns.Has(at)
}

// NoteCopy is given the directory's copy as the run has found it. parent is nil for the root.
func (p *DirHistory) NoteCopy(copied *meta.Stat, parent *DirHistory) {
	isTouched := p.isTouchedByOthers(copied)
	p.CopyRearranged = isTouched && InstantOf(copied.Mtime) > p.Last.End
	p.CopyMoved = parent != nil && (parent.CopyMoved || parent.CopyRearranged && isTouched && copied.Ctime != copied.Mtime)
}

// ChangedSince reports a source inode to which something has happened since the run began.
func (p Pass) ChangedSince(src *meta.Stat) bool { return latest(src.Ctime) >= p.SourceStart }

// Stamp stands for one version of a file in the destination.
func Stamp(name string, st *meta.Stat) uint64 {
	return xxh3.HashStringSeed(name, uint64(st.Size)) ^ uint64(InstantOf(st.Mtime))
}

// Stands reports a file that an earlier run found in conflict.
func (h *History) Stands(name string, st *meta.Stat) bool {
	return len(h.Standing) > 0 && h.Standing[Stamp(name, st)]
}

// vouchesFor reports a source that is as the last run left its copy.
func (p *DirHistory) vouchesFor(src *meta.Stat) bool { return p.Checked && !p.Last.ChangedSince(src) }

// xattrsAreKnownAlike reports that neither side has been touched since a run compared them.
func xattrsAreKnownAlike(f *Facts) bool {
	p := f.Past
	return p != nil && p.IsLocal && f.FS.Native && !f.Copy.InReference && p.vouchesFor(&f.Source.Stat) && latest(f.Copy.Inode.Stat.Ctime) < p.Last.Start
}

// hiddenChange returns when the source may have got other content without another mtime, or zero.
func hiddenChange(f *Facts) (at Instant) {
	p, src := f.Past, &f.Source.Stat
	isChecked := p.Checked && !f.Copy.InReference
	if !p.HasCtime || isChecked && p.vouchesFor(src) {
		return 0
	}
	isRounded := isChecked && !f.FS.Native && src.Mtime != f.Copy.Inode.Stat.Mtime
	if src.Ctime != src.Mtime || isRounded { // or else the last thing to happen was a write, which the mtime shows
		at = latest(src.Ctime)
	}
	if !isChecked {
		at = max(at, p.SourceMoved)
	}
	if at == 0 {
		return 0
	}
	return at - p.SourceAhead
}

// sourceMayHaveChanged is asked of a file with its copy's size and mtime, whose birth is known.
func sourceMayHaveChanged(f *Facts) bool {
	if f.Past == nil {
		return false
	}
	made := f.Copy.Born
	if made == (meta.Time{}) {
		made = f.Copy.Inode.Stat.Ctime
	}
	at := hiddenChange(f)
	return f.Past.Displaced && !f.Copy.InReference || at != 0 && at >= InstantOf(made)
}

// isInDoubt reports a copy whose size and mtime are right, and prove too little.
func isInDoubt(f *Facts) (bool, Need) {
	p, c := f.Past, f.Copy
	if p == nil || c.Inode.Stat.Size == 0 {
		return false, Need{}
	}
	if !c.InReference && f.FS.Native && (p.CopyMoved || p.CopyRearranged && p.isTouchedByOthers(&c.Inode.Stat)) { // it may be its twin's copy
		return true, Need{Copy: c.Inode.lacks(Birth)}
	}
	mayBeAnothers := len(p.OtherRuns) > 0 && !c.InReference && (!p.Checked || InstantOf(c.Inode.Stat.Ctime) > p.Last.End)
	stands := !c.InReference && p.Stands(f.Name, &c.Inode.Stat)
	if !stands && !p.Displaced && !mayBeAnothers && hiddenChange(f) == 0 {
		return false, Need{}
	}
	if c.Inode.lacks(Birth) != 0 {
		return false, Need{Copy: Birth}
	}
	born := InstantOf(c.Born)
	isAnothers := mayBeAnothers && p.OtherRuns.Has(born) && (!p.Checked || born > p.Last.End)
	return stands || isAnothers || sourceMayHaveChanged(f), Need{}
}

// isListedAsCopy allows for FAT, whose times shift with the time zone.
func (h *History) isListedAsCopy(st *meta.Stat) bool {
	const hour, fatStep = 3600e9, 1e7
	at := InstantOf(st.Mtime)
	return h.Copied.Has(at) || at%fatStep == 0 && (h.Copied.Has(at-hour) || h.Copied.Has(at+hour))
}

// isDatedAhead reports an mtime that a program has set, since no write could have left it.
func isDatedAhead(c *Copy) bool {
	const coarsest = 2e9
	slack := Instant(0)
	if c.Inode.Stat.Ctime.Nsec%1e7 == 0 {
		slack = coarsest
	}
	return InstantOf(c.Inode.Stat.Mtime) > InstantOf(c.Inode.Stat.Ctime)+slack
}

// IsBefore reports a time that is earlier even if it was rounded down to its second.
func IsBefore(t meta.Time, at Instant) bool { return latest(t) < at }

// IsOutsideRuns reports a time since the first run at which none is known to have been writing.
// A time while the work was away does not count, since a run at that time would end the absence.
func (h *History) IsOutsideRuns(t meta.Time) bool {
	at := InstantOf(t)
	return h.Since != 0 && at > h.Since && !h.Runs.Has(at) && !h.OtherRuns.Has(at) && !h.isWhileAway(at)
}

// LooksWritten reports a file that may have got its mtime from a write. A birth that is not known is zero.
func LooksWritten(mtime, born meta.Time) bool { return !IsBefore(mtime, InstantOf(born)) }

// wasWritten reports a file that is no copy, by its times.
func (h *History) wasWritten(c *Copy) bool {
	return LooksWritten(c.Inode.Stat.Mtime, c.Born) && !isDatedAhead(c) && !h.isListedAsCopy(&c.Inode.Stat)
}

// wasCarried reports a file whose content the source has had.
func (h *History) wasCarried(c *Copy) bool {
	return h.Carried != 0 && max(InstantOf(c.Inode.Stat.Mtime), InstantOf(c.Born)) < h.Carried
}

// wasSaved reports a file that someone has written since runs began, and that no run has seen in the source.
func (h *History) wasSaved(c *Copy) bool {
	at := latest(c.Inode.Stat.Mtime)
	return (h.Since != 0 && at >= h.Since || h.isWhileAway(at)) && h.wasWritten(c) && !h.wasCarried(c)
}

// isWhileAway reports a time after all that was here went to the source, and before the source sent anything back.
func (h *History) isWhileAway(at Instant) bool {
	return h.Carried != 0 && at >= h.Carried && !slices.ContainsFunc(h.Runs, func(run Span) bool { return run[1] >= h.Carried && run[0] <= at })
}

// wasPutThere reports a file that has changed while its source has not. It may have any mtime, as after mv or cp -p.
func (p *DirHistory) wasPutThere(src *meta.Stat, c *Copy) bool {
	touched := InstantOf(c.Inode.Stat.Ctime)
	if p.vouchesFor(src) && touched > p.Last.End && !p.Runs.Has(touched) {
		return true
	}
	return p.isWhileAway(touched) && latest(src.Mtime)-p.SourceAhead < p.Carried && !p.isOwnCopy(c)
}

// isOwnCopy reports a file that this source's runs have made, or have found true.
func (p *DirHistory) isOwnCopy(c *Copy) bool {
	born, st, isOnlySource := InstantOf(c.Born), &c.Inode.Stat, len(p.OtherRuns) == 0
	switch {
	case isOnlySource && p.isListedAsCopy(st):
		return true
	case born == 0:
		return isOnlySource && p.Checked && InstantOf(st.Mtime) < p.Since
	case p.wasWritten(c):
		return false
	}
	return p.Runs.Has(born) || p.Checked && born <= p.Since
}
