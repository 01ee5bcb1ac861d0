package mirror

import (
	"ringsync/engine"
	"ringsync/internal/meta"
	"ringsync/internal/progress"
	"ringsync/walk"
)

// Options describe one run. The zero value of each field is its default.
type Options struct {
	Source, Dest string
	Select       walk.Options
	// Layout, if set, says that the caller has read the operands itself.
	Layout *Layout

	Copying
	Comparing
	Keeping
	Proof

	// Delete, if set, removes from Dest what Source lacks.
	Delete *Deletion
	// What is overwritten or deleted is kept if either of these is set: in
	// BackupDir or else where it was, with BackupSuffix after its name.
	BackupDir, BackupSuffix string
	// LinkDests offer unchanged files to link to. Like BackupDir, relative ones lead from Dest.
	LinkDests   []string
	LinkEagerly bool // link other types too, and in place of a copy that is current

	MakePath      bool // create the missing parents of Dest
	NoLock        bool
	RequireMounts []string
	DryRun        bool

	// Series, if set, links this run to earlier ones over the same trees.
	Series *Series
	Meter  *progress.Meter
}

// Layout takes Source and Dest as two directories, the first perhaps merged
// with others by Select. A source may lie inside Dest, and nothing is guessed
// about what the user meant: there are no hints and no guards.
type Layout struct {
	// Top is the directory whose metadata Dest takes. With none, Dest keeps its own.
	Top string
	// Only, if set, is the one entry selected, and As its name in Dest.
	Only, As string
}

// Copying says how bytes are moved.
type Copying struct {
	Engine         string
	Tuning         engine.Options
	Jobs           int
	Direct         bool
	BytesPerSecond int64
	MakeHoles      bool // of blocks of zeros too
	AcceptChanges  bool // copy a file that is being written at the length first seen
}

// Comparing says when an existing entry stays.
type Comparing struct {
	Checksum    bool // judge by content, not by time
	SizeOnly    bool
	IgnoreTimes bool // copy every file
	// WholeSeconds takes times for equal if their seconds differ by at most Window.
	WholeSeconds bool
	Window       int64

	Update     bool // keep files that are newer than their source
	NoClobber  bool // fail where the content differs
	KeepJoined bool // let files share an inode though their sources do not
	// KeepContent repairs a file that has other names by copying its own
	// bytes, since a looser comparison may have passed ones that differ.
	KeepContent bool

	// These pass over source entries, which still count against deletion.
	SkipNew, SkipExisting                   bool
	SkipSymlinks, SkipDevices, SkipSpecials bool
	Sizes                                   *SizeRange
}

// SizeRange is the sizes of the files that are copied, both ends included.
type SizeRange struct{ Min, Max int64 }

// Keeping says which metadata a copy gets. What is omitted is as it was, or
// for a new entry, as it would be for any other.
type Keeping struct {
	Omit                        meta.Aspects
	OmitDirTimes, OmitLinkTimes bool
	Executability               bool // where the mode is omitted, keep whether a file is executable
	// Exact never reduces a mode to make up for an owner that was not kept.
	// What the user has no right to set is omitted, and any other refusal fails.
	Exact bool
}

// Proof says what a run establishes beyond having made its system calls.
type Proof struct {
	Fsync    bool
	Verify   bool // implies Fsync
	Manifest string
}

// Deletion says when to delete, and how far.
type Deletion struct {
	When  Moment
	Spare walk.Filter // what it excludes is not deleted; it reads its files in Dest
	Force bool        // override the guards against a mistaken command
	// NotAfterErrors deletes nothing if any of the source could not be read,
	// and AfterError says that the caller has met such a part already.
	NotAfterErrors, AfterError bool

	Max     int64
	Limited bool // Max applies
	UpToMax bool // delete Max entries and leave the rest, instead of refusing
}

// Moment is when extra entries go.
type Moment int

// The moments. Those up to After never leave a moved file without a copy, and
// Before and During make room first.
const (
	Delayed   Moment = iota // after copying, judged by the rules that Dest had before
	After                   // after copying, judged by the rules that Dest has then
	Before                  // in a pass of its own, before copying
	During                  // like Before, but it does not count as a change of the directory
	Obstacles               // never, but for a directory whose name is needed
)
