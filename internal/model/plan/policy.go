// Package plan makes every decision of a sync, from plain values and with no I/O.
//
// A function here is given the user's Policy and the facts so far. It answers
// with a decision, or with a Need: a fact that costs a system call or a read of
// the file. The caller learns that fact and asks again.
package plan

import "ringsync/internal/model/meta"

// Policy is what the user has asked for. The zero value keeps everything, and deletes nothing.
type Policy struct {
	Dialect  Dialect
	Compare  Comparison
	Existing Existing
	Skip     Skipping
	Keep     Keeping
	Override Override
	Choices
	// References is what is done with an entry that a reference has already.
	References  ReferenceUse
	Delete      Deletion
	FindRenames RenameSearch

	// NeedSums asks for the hash of every source file, for a manifest or an index.
	NeedSums bool
	// Explain asks for a complete Change for every entry. It changes no decision.
	Explain bool
	// User is who runs the sync.
	User meta.User
}

// Dialect is whose answer holds where ringsync and rsync would act differently on the same request.
type Dialect int

const (
	// Ours is the dialect of every command but "ringsync rsync".
	Ours Dialect = iota
	// Rsync differs in these ways:
	//   - An entry of another type takes a name even from one that is newer, or that the rules spare.
	//   - A mode is never reduced to make up for an owner that was not kept. What the
	//     user has no right to set is omitted, and any other refusal fails.
	//   - Copies may share an inode though their sources do not. One that has other names is
	//     repaired from its own bytes, since a loose comparison may have passed ones that differ.
	//   - Entries of every type are linked to a reference, and a file even in place of a current copy.
	//   - Of a file's names, the one reported as copied is the first that the destination has, or else the last.
	//   - A limit on deletions stops them there, instead of refusing the run.
	//   - A file that is being written is copied at the length first seen.
	//   - The backup of a file that is updated in place may be a whole copy.
	//   - A source may lie inside the destination.
	Rsync
)

// IsRsync reports whether the dialect is rsync's.
func (p *Policy) IsRsync() bool { return p.Dialect == Rsync }

// Method is how a file is told to have its source's content.
type Method int

// The methods.
const (
	BySizeAndTime Method = iota
	ByContent
	BySize
	Never // every file is copied
)

// Comparison says when an existing file is current.
type Comparison struct {
	Method Method
	// ReadBack also compares the content of files that look current.
	ReadBack bool
	// WholeSeconds takes times for equal if their seconds differ by at most Window.
	WholeSeconds bool
	Window       int64
}

// Existing says which entries of the destination may not be replaced.
type Existing struct {
	// Overwrite spares none for a conflict. OnlyShowConflicts has a dry run report each, and then what would happen without it.
	Overwrite, OnlyShowConflicts bool

	KeepNewer      bool // files that are newer than their source
	NoClobber      bool // any; one with other content is a failure
	KeepOtherTypes bool // any whose source has another type; that is a failure
	// InPlace writes to the old copy of a file, instead of replacing it.
	InPlace bool
	// OnlyShorter leaves a file that differs from its source, unless it is the shorter.
	OnlyShorter bool
	// KeepTorn takes a torn file for any other, since its note may be about an earlier file of the name.
	KeepTorn bool
}

// Skipping passes over source entries. They still keep their copies from deletion.
type Skipping struct {
	New, Existing               bool
	Symlinks, Devices, Specials bool
	// Sizes, if set, is the sizes of the files that are copied.
	Sizes *SizeRange
}

// SizeRange includes both its ends.
type SizeRange struct{ Min, Max int64 }

// Keeping says which metadata a copy gets. What is omitted is as it was, or
// for a new entry, as it would be for any other.
type Keeping struct {
	Omit                        meta.Aspects
	OmitDirTimes, OmitLinkTimes bool
	Executability               bool // where the mode is omitted, keep whether a file is executable
	// OlderDirTimes leaves an earlier time on a directory whose entries the run does not change.
	// Taking entries out of a source moves its time, so an interrupted move has left the true one on the copy.
	OlderDirTimes bool
}

// Keeps reports whether any of the aspects is kept.
func (k *Keeping) Keeps(aspects meta.Aspects) bool { return k.Omit&aspects != aspects }

// ReferenceUse is what a reference's current copy saves.
type ReferenceUse int

// The uses.
const (
	ToLink    ReferenceUse = iota
	ToCopy                 // a file that the destination lacks is filled from there, not from the source
	ToCompare              // the destination does without the entry, and loses a file that it has
)

// Deletion says when to delete what the source lacks, and how far.
type Deletion struct {
	When Moment
	// Force turns off the guards against a mistaken command, and lets files go
	// that may be the only copy of one that failed.
	Force bool
	// IfDirectory deletes nothing where the source is one file, instead of refusing that.
	IfDirectory bool
	// NotAfterErrors deletes nothing if any of the source could not be read,
	// and AfterError says that the caller has met such a part already.
	NotAfterErrors, AfterError bool

	Max     int64
	Limited bool // Max applies
}

// Moment is when extra entries go.
type Moment int

// The moments. Deleting after copying never leaves a renamed file without a
// copy, and deleting before it makes room.
const (
	NotAtAll     Moment = iota
	WhenInTheWay        // only a directory whose name is needed
	After               // judged by the rules that the destination had before the run
	AfterByNewRules
	Before
	BeforeKeepingTimes // it does not count as a change of the directory
)

// IsBefore reports a pass of its own, before anything is copied.
func (m Moment) IsBefore() bool { return m == Before || m == BeforeKeepingTimes }

// IsAfter reports deletion once everything is copied.
func (m Moment) IsAfter() bool { return m == After || m == AfterByNewRules }
