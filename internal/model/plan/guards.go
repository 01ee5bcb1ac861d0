package plan

import (
	"slices"
	"strings"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// unrelatedAllowed is how many entries may go, without a refusal, from a
// directory that has no name in common with its source.
const unrelatedAllowed = 20

// IsJunk reports a name that desktops and other systems leave on every disk.
// Two trees that share one are not related by it.
func IsJunk(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".trash") || slices.Contains([]string{
		".ds_store", ".fseventsd", ".spotlight-v100", ".temporaryitems", ".documentrevisions-v100", ".localized", ".directory",
		"thumbs.db", "ehthumbs.db", "desktop.ini", "system volume information", "$recycle.bin", "@eadir", "#recycle",
	}, name)
}

// Amount is how many names of some kind a directory has.
type Amount int

// The amounts.
const (
	NoNames Amount = iota
	OnlyJunk
	SomeNames
)

// With returns the amount after one more name.
func (a Amount) With(name string) Amount {
	if IsJunk(name) {
		return max(a, OnlyJunk)
	}
	return SomeNames
}

// Top is how the top level of a destination, or of a disk mounted in it, relates to its source.
type Top struct {
	InSource, InDest, InBoth Amount
	// HoldsNamesake says that it has a directory named like the source, which the source lacks.
	HoldsNamesake bool
}

// IsUnrelated reports a destination that has entries, none of which is the source's.
func (t Top) IsUnrelated() bool { return t.InDest > NoNames && t.InBoth == NoNames }

// IsSuspicious reports whether deleting there could be a mistake, so that Guard needs a Forecast.
func (t Top) IsSuspicious() bool {
	return t.HoldsNamesake || t.InDest > NoNames && t.InBoth < SomeNames
}

// MayRefuse reports whether Guard could refuse, and not only ask.
func (t Top) MayRefuse() bool { return t.InSource == NoNames || t.HoldsNamesake || t.IsUnrelated() }

// SuggestsMissingName reports the habit of cp: naming the parent of the intended destination.
func (t Top) SuggestsMissingName() bool {
	return t.InSource > NoNames && (t.HoldsNamesake || t.IsUnrelated() && t.InDest == SomeNames)
}

// Forecast is what a run would do below one top.
type Forecast struct {
	// Deleted counts the files that would be renamed away too, and Renamed only those.
	Deleted, Renamed int64
	// DeletesData says that not all of those are junk.
	DeletesData     bool
	DeletesNamesake bool
}

// Verdict is a guard's answer. Why is problem.None if nothing is amiss.
type Verdict struct {
	Why problem.Code
	// Refuse stops the run. Otherwise the user is asked, or if there is none, warned.
	Refuse bool
}

// Guard judges the deletions below one top.
func Guard(top Top, f Forecast) Verdict {
	switch {
	case top.InSource == NoNames && f.Deleted > 0:
		return Verdict{problem.WouldEmpty, true}
	case top.HoldsNamesake && f.DeletesNamesake:
		return Verdict{problem.WouldOrphan, true}
	case f.Renamed > 0 && !f.DeletesData: // all that goes is the source's own, under other names
	case top.IsUnrelated() && f.Deleted > unrelatedAllowed:
		return Verdict{problem.Unrelated, true}
	case top.InBoth < SomeNames && f.DeletesData:
		return Verdict{problem.Unrelated, false}
	}
	return Verdict{}
}

// Replacements counts the files that are replaced, by which side changed last.
type Replacements struct{ NewerInDest, NewerInSource int64 }

// Add counts one file that has taken the place of old.
func (r *Replacements) Add(c *Comparison, src, old *meta.Stat) {
	if c.IsNewer(old, src) {
		r.NewerInDest++
	} else if c.IsNewer(src, old) {
		r.NewerInSource++
	}
}

// LooksSwapped reports a run that only goes back in time.
func (r Replacements) LooksSwapped() bool { return r.NewerInDest > 0 && r.NewerInSource == 0 }
