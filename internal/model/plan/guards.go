package plan

import (
	"slices"
	"strings"

	"ringsync/internal/model/problem"
)

const (
	// unrelatedAllowed is how many files a known source may replace by others, keeping no name, as dated dumps do.
	unrelatedAllowed = 20
	// sizeable is the fewest files whose loss can be "most" of a destination.
	sizeable = 50
	// A stranger is stopped from strangerLost files on, if they are strangerRatio times those that stay.
	strangerLost, strangerRatio = 10, 5
)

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
	// HoldsNamesake says that it has a directory named like the source, which the source lacks or has been copied to.
	HoldsNamesake bool
}

// IsUnrelated reports a destination that has entries, none of which is the source's.
func (t Top) IsUnrelated() bool { return t.InDest > NoNames && t.InBoth == NoNames }

// IsSuspicious reports whether deleting there could be a mistake, so that Guard needs a Forecast.
func (t Top) IsSuspicious() bool {
	return t.HoldsNamesake || t.InDest > NoNames && t.InBoth < SomeNames
}

// SuggestsMissingName reports the habit of cp: naming the parent of the intended destination.
func (t Top) SuggestsMissingName() bool {
	return t.InSource > NoNames && (t.HoldsNamesake || t.IsUnrelated() && t.InDest == SomeNames)
}

// Past is what the record says of a source and its destination.
type Past struct {
	// IsStranger says that the last run into the destination is not known to have come from this source.
	IsStranger bool
	// IsReversed says that the last run between the two went the other way.
	IsReversed bool
	// Refused is how many files a guard has last kept this source from deleting.
	Refused int64
}

// NeedsForecast reports a run that must be judged before it changes anything.
func (p Past) NeedsForecast() bool { return p.IsStranger || p.IsReversed || p.Refused > 0 }

// Toll divides the regular files that a destination had. Those that are renamed are kept, and junk is not lost.
type Toll struct{ Lost, Kept int64 }

// IsMost reports a deletion that is too large to be likely. What has been copied since a refusal does not lift that.
func (t Toll) IsMost(past Past) bool {
	isAgain := past.Refused > 0 && 2*t.Lost > past.Refused
	return t.Lost >= sizeable && (t.Lost > t.Kept || isAgain) || past.IsStranger && t.Lost >= strangerLost && t.Lost >= strangerRatio*t.Kept
}

// Forecast is what a run would do below one top.
type Forecast struct {
	// Deleted counts the entries that would go. Renamed is those that get another name, and Data the others but for directories and junk.
	Deleted, Renamed, Data int64
	DeletesNamesake        bool

	// The rest is only for the root. OnlyDestChanged counts from the last run into the source.
	Toll            Toll
	OnlyDestChanged bool
}

// Guard returns why the deletions below one top are refused, or problem.None.
func Guard(top Top, f Forecast, past Past) problem.Code {
	isMostlyRenamed := f.Renamed >= f.Data
	switch {
	case top.InSource == NoNames && f.Deleted > 0, top.InSource == OnlyJunk && f.Data > 0:
		return problem.WouldEmpty
	case top.HoldsNamesake && f.DeletesNamesake:
		return problem.WouldOrphan
	case past.IsReversed && f.OnlyDestChanged && f.Toll.Lost > 0:
		return problem.Reversed
	case top.InBoth < SomeNames && !isMostlyRenamed && (past.IsStranger || f.Data > unrelatedAllowed):
		return problem.Unrelated
	case f.Toll.IsMost(past):
		return problem.WouldTakeMost
	}
	return problem.None
}
