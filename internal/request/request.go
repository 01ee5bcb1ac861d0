// Package request is all that a user can ask for, as plain data. A front end fills in a
// Request, and package run carries it out on whichever machine it concerns.
//
// A new field crosses a connection with no further work. A path must have the type
// Path, and any other string the tag `path:"no"`; see paths.go.
package request

import (
	"math"
	"time"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// Request is one command. With only its operands set, it is "ringsync sync SRC DST".
type Request struct {
	Op      Op
	Sources []Location `path:"source"`
	Dests   []Location
	// Into has each source land under its own name in the destination. Without it there is one, but for rsync.
	Into bool
	// Mounts must be mount points. One that is spelled with a far operand's host is on that machine.
	Mounts []Path `path:"mount"`
	// GoneDisks is the mount points, on either machine, whose disks are gone for good.
	GoneDisks []string `path:"no"` // they are only compared with those that are absent

	Select Selection
	Policy plan.Policy
	Write  Writing
	Copy   Copying
	// Hash is the one that the run compares by, and puts in a manifest. HashIsChosen says that the user has named it.
	Hash         digest.Algorithm `path:"no"`
	HashIsChosen bool

	Verify   Verifying
	Move     Moving
	Snapshot Snapshotting
	Watch    Watching
	Retry    Retrying

	Login Login `cbor:"-"`
}

// Op is what is done.
type Op int

// The operations.
const (
	Sync Op = iota
	Diff
	Verify
	Move
	Snapshot
	Watch
	RepairSnapshots

	// These have no source.
	ListSnapshots
	ListVersions
	CheckSnapshots
	PruneSnapshots

	// These have no destination.
	VerifyManifest
	Hash
	Scan
)

// HasSource is false of an operation on a directory of snapshots alone, which is its destination.
func (op Op) HasSource() bool { return op < ListSnapshots || op > PruneSnapshots }

// HasDest is false of an operation that only reads one tree.
func (op Op) HasDest() bool { return op < VerifyManifest }

// Source returns the first source.
func (r *Request) Source() Location { return first(r.Sources) }

// SourcePaths returns them all, without their host.
func (r *Request) SourcePaths() (paths []string) {
	for _, source := range r.Sources {
		paths = append(paths, string(source.Path))
	}
	return paths
}

// Dest returns the first destination, or the zero Location if there is none.
func (r *Request) Dest() Location { return first(r.Dests) }

func first(operands []Location) Location {
	if len(operands) == 0 {
		return Location{}
	}
	return operands[0]
}

// Writing says what a run does at its destination, beyond what the policy decides for each entry.
type Writing struct {
	DryRun bool
	// A run succeeds only once its changes would survive a power cut. FlushKept adds all that was there
	// already, and reading back implies it. Without that, NoFlush gives the promise up.
	FlushKept, NoFlush bool
	// MustProve fails a run whose reading back would prove nothing: the source is empty, or is its own copy.
	MustProve bool
	// MakeParents allows the destination and the manifest to lack their parents.
	MakeParents bool
	Locking     Locking
	Guards      Guards
	Root        Root

	// Chown is USER, USER:GROUP or :GROUP, by the names of the destination's machine.
	Chown string `path:"no"`
	// NumericIDs matches the users and groups of two machines by number.
	NumericIDs bool
	// TrustSource lets a pull by root keep set-user-ID programs and devices where other users can reach them.
	TrustSource bool
	// Outputs is the real paths of files, such as a log, that the user's own process writes during the run.
	Outputs []Path `path:"source"`

	BackupDir Path `path:"from-dest"`
	// BackupSuffix is added to the name of each backup. Without a BackupDir, they stay beside their originals.
	BackupSuffix string `path:"no"`
	// LinkDests hold earlier copies, which may save copying a file.
	LinkDests []Path `path:"from-dest"`
	Manifest  Path
	// KeepsManifest reads the earlier manifest, and writes none.
	KeepsManifest bool
	// RepeatsManifest says that another destination has its manifest at the same place, so the directories
	// above it are made. FirstManifest is that one, if it is on this machine. It stands in for a lacking earlier one.
	RepeatsManifest bool
	FirstManifest   Path
	// Keep is entries of the destination that stay as they are.
	Keep []Path `path:"below-dest"`

	// ScratchDir is where files are written until they are complete.
	ScratchDir Path `path:"from-dest"`
	// KeepPartial keeps what an interrupted run has written of a file: in PartialDir, in
	// PartialSubdir of the file's own directory, or else under the file's name.
	KeepPartial   bool
	PartialDir    Path
	PartialSubdir Path `path:"below-dest"`
	// Delay keeps complete files in PartialSubdir too, and gives them their names at the end of the run.
	Delay bool
	// Preallocate gives every file all its room before the first byte.
	Preallocate bool
}

// Root says how the destination's root is treated. By default it takes the source root's metadata.
type Root struct {
	// From is another directory, whose metadata it takes.
	From Path `path:"source"`
	// IsForeign says that it only receives entries, and keeps its own metadata.
	IsForeign bool
	// CountsAsOld takes a root that had to be made for one that was there.
	CountsAsOld bool
	// Adopt takes a root that was there for one that the run has made.
	Adopt bool
}

// Locking says how a run gets on with others.
type Locking int

// The ways.
const (
	Exclusive   Locking = iota // it locks the destination
	AlreadyHeld                // the caller has the lock
	NoLock                     // other runs may be writing there
)

// Guards says how much a run suspects its command of being a mistake.
type Guards int

// The degrees.
const (
	AllGuards    Guards = iota // it refuses, and gives hints
	OnlyRefusals               // it refuses, and knows the two trees to belong together
	OnlyWarnings               // it tells what a sync would refuse
	NoGuards
)

// Copying says how bytes are read and moved.
type Copying struct {
	Engine         string         `path:"no"`
	Tuning         engine.Options // without its callbacks
	Jobs           int
	Direct         bool // past the page cache
	BytesPerSecond int64
	MakeHoles      bool // of blocks of zeros too

	NoResume   bool // keep nothing of a large file for the next run
	NoClone    bool // never start a file as a reflink of its old copy
	NoRenames  bool // do not look for renamed files, even where that is the default
	WholeFiles bool // take nothing from an old copy
}

// Verifying is for Verify and VerifyManifest.
type Verifying struct {
	// Strict also finds extra entries and differences in metadata.
	Strict bool
}

// Moving says how entries leave the source.
type Moving struct {
	// Overwrite lets Move replace an entry that differs.
	Overwrite bool
	// DropXattrs lets Move remove a source whose extended attributes or ACLs its copy lacks.
	DropXattrs bool
	// AfterSync has Sync remove each source entry but a directory, once its copy is on the disk.
	AfterSync bool
}

// Snapshotting is for the operations on snapshots.
type Snapshotting struct {
	// Of names the source and its machine, in printable text, and OfAnyUser does so without a user. Run fills them in.
	Of, OfAnyUser string `path:"no"`
	// File is what ListVersions looks for.
	File string `path:"no"` // it is looked up below each snapshot, through no symlink
	// Release lets go of the snapshots that retention holds back.
	Release bool
	// NewSource goes on though the earlier snapshots are of another source.
	NewSource bool
	// Continues is the time, in Unix seconds, of the snapshot that an earlier try of this run has begun.
	Continues int64
	Keep      Keep
}

// Keep says how many snapshots each rule keeps. The zero value keeps them all.
type Keep struct {
	Last, Hourly, Daily, Weekly, Monthly, Yearly int
	// Within goes back from the newest snapshot.
	Within Span
}

// Unlimited is a count of Keep that is never used up.
const Unlimited = math.MaxInt32

// Watching is for Watch, each of whose rounds is a Sync.
type Watching struct {
	// Rescan is the time between complete rounds; 0 for none.
	Rescan time.Duration
	// Since is set for a round that covers only some directories. It is when the last complete one began.
	Since *meta.Time
	// Withheld says that the last round was kept from deleting most of the destination.
	Withheld bool
	// AddedAhead is that of the last round's summary.
	AddedAhead int64
	// Postponed is the files that a round does not copy.
	Postponed map[string]bool `path:"no"` // they are only compared with the paths that the walk finds
}

// Login says how far machines are reached. It stays on the user's own.
type Login struct {
	// Command is ssh, or what stands for it, with its own arguments.
	Command []string
	// Program, if set, is the far ringsync, as words for the far shell.
	Program  string
	NoUpload bool
	// Sudo runs the far ringsync as root.
	Sudo bool
	// Timeout is the longest silence, and FirstTimeout the longest wait for the first word; 0 is for ever.
	Timeout, FirstTimeout time.Duration
	// Retries is how many tries in a row may gain nothing, after a connection has been lost.
	Retries int
}

// ShortestTimeout keeps heartbeats rare.
const ShortestTimeout = 500 * time.Millisecond
