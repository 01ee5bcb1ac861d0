package dest

import (
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
)

// Config says how the destination is written.
type Config struct {
	// Writing is the request's. Of its paths, only PartialSubdir is used: the others come resolved, as Places.
	request.Writing
	// ReadBack reads each file from the disk before it takes its name.
	ReadBack bool
	// Lock keeps other runs out. Concurrent says that others may be writing.
	Lock, Concurrent bool

	// Lends says that other runs read new files by their names, so no directory is staged.
	Lends bool

	// Resume keeps what has been written of a large file, if the run is interrupted.
	Resume bool
	// FromFar says that the content comes over a connection.
	FromFar bool
	// WholeFiles offers no old copy as a basis.
	WholeFiles bool
	// Clone lets a file start as a reflink of an earlier copy.
	Clone bool

	// RootMode is that of a root which has to be made.
	RootMode uint32
	// Hash is the algorithm of the source's sums.
	Hash digest.Algorithm
	// HashIsChosen lets an earlier manifest change to it.
	HashIsChosen bool

	// Protected is paths that are no leftovers, whatever their names.
	Protected []PathSet

	// MostWaiting is the most files and directories that are held open for a flush.
	MostWaiting int
	// Helpers returns how many goroutines may flush at once.
	Helpers func() int
	// OnDisk, if set, reports that an entry with this ctime has not changed since an earlier run flushed it.
	OnDisk func(ctime meta.Time) bool
}

// Places is where a run writes and links from. The places stay the caller's to close.
type Places struct {
	Root Spelled
	// Backups and ManifestDir have no Place if they are not wanted.
	Backups, ManifestDir Spelled
	ManifestName         string
	References           []Spelled
	// Partials, if it has a Place, is the one directory for all partial files.
	Partials Spelled
	// Scratch, likewise, is where files are written until they are complete.
	Scratch Spelled
	// FileSources is the directories of the destination that hold a source which is one file.
	FileSources PathSet
	// AboveOutputs is the directories of the destination that the backups or the manifest lie below.
	AboveOutputs PathSet
}

// Spelled is a place, and its path for messages.
type Spelled struct {
	Place *operand.Place
	Path  string
}
