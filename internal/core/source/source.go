// Package source is everything that a sync reads from its source.
//
// This file is the seam: the interfaces that the sync knows. The rest of the
// package implements them for a tree on this machine. The unit that crosses the
// seam is one directory's listing, and all else is a request that completes
// later, so a source at the far end of a connection fits too (package remote).
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"ringsync/internal/content/patch"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/tree/ignore"
	"ringsync/walk"
)

// A Source is a tree and a selection from it. Paths are relative to its root, which is ".".
type Source interface {
	// Walk starts one pass over the selected entries.
	Walk() (Walk, error)
	// Look returns the state of one entry, or an error that matches
	// fs.ErrNotExist if there is none or the rules leave it out.
	Look(path string) (meta.Stat, error)
	// Names yields the names in a directory that the rules allow. An error comes last.
	Names(dir string) iter.Seq2[string, error]
	// Spell returns a path in one of the merged trees as the user would write it.
	Spell(tree int, path string) string
}

// A Walk is one pass, shared by any number of readers.
type Walk interface {
	// NewReader returns a reader for one goroutine. onCopy, if set, is told of
	// each piece of a file as it is copied. Once ctx ends, all work fails quickly.
	NewReader(ctx context.Context, onCopy func(bytes int)) Reader
	// Close comes after that of every reader.
	Close()
}

// A Reader serves one goroutine. It keeps the contract of engine.Engine, one
// level up: a request may complete during any later call, on that goroutine.
type Reader interface {
	// Visit takes part in the walk, and returns when all of it is done.
	Visit(v Visitor)
	// Learn fills in the facts that the request wants. With Refresh, it first
	// looks at the entry again, and forgets what was known.
	Learn(r *Request)
	// Fetch copies a regular file's bytes to the request's Target. It succeeds
	// only if they are the file's content at one moment, and leaves the request
	// with the stat, and the wanted facts, of that moment.
	Fetch(r *Request)
	// Drain completes at least one request, if any is open. Before waiting for
	// anything else, call it until none is.
	Drain()
	// Close completes every request, and frees the reader.
	Close() error
}

// Dir is what a visitor keeps for a directory. The source only asks for its path.
type Dir interface{ Path() string }

// A Visitor receives one goroutine's part of a walk. Calls for one directory may reach any of them.
type Visitor interface {
	// Enter comes before anything in the directory; parent is nil for the root.
	// Returning nil skips the directory, with no further calls for it.
	Enter(listing *Listing, parent Dir) Dir
	// Visit is called for each entry that is not a directory. st is valid only during the call.
	Visit(entry Entry, st *meta.Stat)
	// Visited follows the last Visit of a directory's own entries.
	Visited(dir Dir)
	// Leave follows everything below the directory, even in a cancelled walk.
	Leave(dir Dir)
	// Fail reports what could not be read. The error matches fs.ErrNotExist
	// only if the entry vanished during the walk.
	Fail(err *fs.PathError, tree int)
	// Idle is called before the goroutine waits for more work.
	Idle()
	// Resume follows the completion of a request. A reader whose requests go on
	// while it waits calls this instead of Idle.
	Resume()
	// WantsToLeave is asked only where the other goroutines can do the rest.
	// If it says yes, Reader.Visit returns before the walk has ended.
	WantsToLeave() bool
}

// Coverage says how much of a directory is selected.
type Coverage int

// The coverages.
const (
	Whole       Coverage = iota // every entry that the rules allow
	Listed                      // only entries that a list names
	OtherMount                  // nothing: the walk keeps out of this mount
	OtherVolume                 // likewise, though it is no mount: a btrfs subvolume
)

// Listing is a directory. It is valid only during Enter.
type Listing struct {
	Path, Name string
	Tree       int // which of the merged trees it comes from
	Inode      plan.Inode
	Coverage   Coverage
	// Implied says that it is selected only because a list names a path below it.
	Implied bool
	// NewDevice says that it lies on another device than its parent.
	NewDevice bool
	// HasCtime says that its filesystem has true ctimes, and IsLocal that they are by its machine's clock.
	HasCtime, IsLocal bool
	// Modeless says that its filesystem stores no modes, so that those in the stats are invented.
	Modeless bool
	// OnCard says that it is also no server's, so that another may take its place.
	OnCard bool
	// Files is how many of its selected entries are not directories.
	Files   int
	Entries Entries
	// Rules judge its entries, with what the source's own files add. They may be nil.
	Rules walk.Filter
	// Expect may be set in Enter. It is only a hint.
	Expect Expectation
}

// HasSelected reports whether any of its entries is selected.
func (l *Listing) HasSelected() bool {
	for range l.Entries.Selected() {
		return true
	}
	return false
}

// OwnRules describes what its own files add to the selection, or is empty.
func (l *Listing) OwnRules() string {
	if rules := ignore.FoundIn(l.Rules, l.Path); !rules.IsEmpty() {
		return fmt.Sprint(rules)
	}
	return ""
}

// IsMarkedRoot reports the top of a source of which a marker leaves out all else.
func (l *Listing) IsMarkedRoot() bool {
	return ignore.IsMarkedRoot(l.Rules, l.Path, l.Entries.Selected)
}

// Expectation is what a visitor will do with the regular files in a directory.
type Expectation int

// The expectations.
const (
	ToCompare Expectation = iota
	ToFetch               // each is fetched, so it may as well be opened at once
	ToIgnore              // none is looked at, so none need be visited
)

// Entries is the names in a directory.
type Entries interface {
	// Selected yields the subdirectories first.
	Selected() iter.Seq[string]
	IsSelected(name string) bool
	// IsEmpty reports a directory that holds nothing, selected or not.
	IsEmpty() bool
	// LeftOut yields names that are there and are not selected: at least those
	// that a filesystem which ignores case could take for one of like.
	LeftOut(like []string) iter.Seq[string]
	IsLeftOut(name string) bool
}

// Entry is a name in the source.
type Entry struct {
	Dir  Dir
	Name string
	Tree int
}

// A Request belongs to the reader from Learn or Fetch until Done.
type Request struct {
	Entry Entry
	// Inode is what is known, and gains what is learned.
	Inode   plan.Inode
	Want    plan.Fact
	Refresh bool
	// Target receives a Fetch. A Local source can fill a Stream instead, and with neither, only opens the file.
	Target Target
	Stream Stream
	// DistrustHoles makes Fetch read what the source's filesystem calls holes too.
	DistrustHoles bool
	// NoBasis has every byte sent. A reader sets it if a file that it built from a basis came out wrong.
	NoBasis bool
	// Done is called exactly once. It must not block or call the reader.
	Done func()

	Result Result
	// learned is what failed fetches have shown of the file. It stays for the next.
	learned quirks
}

// Result is the outcome of a request.
type Result struct {
	// Err is what went wrong with the source: an *os.SyscallError that names the
	// call, problem.Changing, or ErrAgain. TargetErr is the same for the target.
	Err, TargetErr error

	// The rest describe a Fetch.
	Engine      string
	Size        int64
	Data        int64 // bytes that were neither holes nor Reused
	Reused      int64 // bytes that were there already, or were taken from a basis
	Grew        bool  // the file grew while it was read
	DirectFails bool  // O_DIRECT was asked for, and one side refused
	// Streamed is the xxh3-128 hash of all that a Stream was given.
	Streamed plan.Hash
}

// ErrAgain fails a Fetch that will work if it is asked for again, with a new target.
var ErrAgain = errors.New("fetch it again")

// A Target is the file that receives a Fetch. It is made late, so that a
// request that waits for its data holds no descriptor.
type Target interface {
	// WantsBytes is false if only the file's state is wanted, and whether it can be read.
	WantsBytes() bool
	// Create makes the file. If no bytes are wanted, the descriptor is negative.
	Create() (fd int, device uint64, err error)
	// Holds returns the length of the file as it was made. It is not 0 for a partial
	// file, a reflink, or one that is updated in place. Those bytes may be anything.
	Holds() int64
	// MayClone reports whether Clone could work.
	MayClone() bool
	// Clone tries to fill an empty file with a reflink of an earlier copy.
	Clone()
	// HasBasis is false if OpenBasis would find nothing. Both may come before Create.
	HasBasis() bool
	// OpenBasis opens earlier content that the file can be built from. The caller closes it.
	OpenBasis() patch.Basis
	// WillBeFlushed says that its bytes may as well go to the disk at once, and SuitsDirect that
	// they may go past the cache, though nobody has asked for that.
	WillBeFlushed() bool
	SuitsDirect() bool
	// BypassCache turns O_DIRECT on, and returns the alignment, or 0 if that is refused.
	BypassCache() int
	// Reserve makes room for needed bytes in a file of the given size.
	Reserve(needed, size int64) error
	// SetSize makes the file end in a hole.
	SetSize(size int64) error
}

// A Stream takes a file's bytes once, in order, and cannot be read back.
type Stream interface {
	// Begin gives the file's size, and how much of that is not holes. More may
	// follow if the file grows, or misstates its size.
	Begin(size, data int64) error
	// WriteAt must not keep the bytes.
	io.WriterAt
}

// Reserve makes room in a target, if that is worth a call, for a file of which data bytes are not holes.
func Reserve(target Target, size, data int64) error {
	if data < largeFile {
		return nil
	}
	return target.Reserve(data, size)
}
