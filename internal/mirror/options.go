package mirror

import (
	"ringsync/engine"
	"ringsync/internal/progress"
	"ringsync/walk"
)

// Options describe one run. The zero value of each field is its default.
type Options struct {
	Source, Dest string
	Select       walk.Options

	Copying
	Comparing
	Proof

	// Delete, if set, removes from Dest what Source lacks.
	Delete *Deletion
	// BackupDir keeps what is overwritten or deleted, and LinkDests offer
	// unchanged files to link to. Relative ones lead from Dest.
	BackupDir string
	LinkDests []string

	MakePath      bool // create the missing parents of Dest
	NoLock        bool
	RequireMounts []string
	DryRun        bool

	// Series, if set, links this run to earlier ones over the same trees.
	Series *Series
	Meter  *progress.Meter
}

// Copying says how bytes are moved.
type Copying struct {
	Engine         string
	Tuning         engine.Options
	Jobs           int
	Direct         bool
	BytesPerSecond int64
}

// Comparing says when an existing entry stays.
type Comparing struct {
	Checksum  bool // judge by content, not by time
	Update    bool // keep files that are newer than their source
	NoClobber bool // fail where the content differs
}

// Proof says what a run establishes beyond having made its system calls.
type Proof struct {
	Fsync    bool
	Verify   bool // implies Fsync
	Manifest string
}

// Deletion says how far deleting may go.
type Deletion struct {
	Excluded bool // delete excluded entries too
	Force    bool // override the guards against a mistaken command
	Max      int64
	Limited  bool // Max applies
}

// Report receives what happens, one call at a time. Any field may be nil.
type Report struct {
	Action  func(Action)
	Warning func(message string)
	Failure func(error)
}

// Verb is a kind of change to the destination.
type Verb string

// The changes that a run reports.
const (
	Copy      Verb = "copy"
	Mkdir     Verb = "mkdir"
	Symlink   Verb = "symlink"
	Mknod     Verb = "mknod"
	Link      Verb = "link"
	Repair    Verb = "repair"
	Backup    Verb = "backup"
	Delete    Verb = "delete"
	SkipMount Verb = "skip-mount"
)

// Action is one change, made or, in a dry run, foreseen.
type Action struct {
	Verb   Verb
	Path   string // from the root of the destination
	IsDir  bool
	Target string // of a symlink or hard link
}

// Summary counts what a run did.
type Summary struct {
	Files, Bytes int64  // regular files whose content was written
	Engine       string // what moved the bytes, or else what would have

	Unchanged int64 // regular files whose content was left as it was
	Replaced  int64 // entries that took the place of another
	Deleted   int64
	Linked    int64 // hard links made
	Verified  int64
	Vanished  int64
	Failed    int64

	Changed bool // anything at all

	unseen string // a part of the destination that a dry run could not look into
}
