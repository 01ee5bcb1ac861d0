package mirror

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/meta"
)

// Report receives what happens, one call at a time. Any field may be nil.
type Report struct {
	Action  func(Action)
	Warning func(message string)
	Failure func(error)
	// Vanished takes the place of the warning for a source entry that has gone.
	Vanished func(path string)
	// Found is given each selected entry, changed or not.
	Found func(st *unix.Stat_t)
	// Explain fills in Action.Change, and reports NotEmpty.
	Explain bool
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
	SkipType  Verb = "skip-type" // an entry of a type that is not copied
	NotEmpty  Verb = "not-empty" // an extra directory that holds what may not be deleted
)

// Action is one change, made or, in a dry run, foreseen.
type Action struct {
	Verb   Verb
	Path   string // from the root of the destination
	Type   uint32 // the S_IFMT bits
	Size   int64
	Target string // of a symlink or hard link
	Change Change
}

// Change is how a source entry differs from its earlier copy.
type Change struct {
	Basis         Basis
	Size, Content bool
	Aspects       meta.Aspects
	LinkTarget    string // of the source, if it is a symlink
	Reused        bool   // the entry was linked to a snapshot's
}

// Basis is where the earlier copy of an entry is.
type Basis int

// An entry of another type is no copy.
const (
	NoCopy Basis = iota
	InDest
	InSnapshot
)

// Summary counts what a run did.
type Summary struct {
	Files, Bytes int64  // regular files whose content was written
	Engine       string // what moved the bytes, or else what would have

	Unchanged int64 // regular files whose content was left as it was
	Replaced  int64 // entries that took the place of another
	Deleted   int64
	OverMax   int64 // entries that Deletion.UpToMax left
	Linked    int64 // hard links made
	Verified  int64
	Vanished  int64
	Failed    int64

	Changed bool // anything at all
	Stopped bool // by a failure that all the other entries would share

	unseen string // a part of the destination that a dry run could not look into
}
