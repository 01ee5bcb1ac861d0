package dest

import (
	"ringsync/internal/content/digest"
	"ringsync/internal/tree/operand"
)

// Config says how the destination is written.
type Config struct {
	DryRun bool
	// Flush puts each file on the disk before it takes its name, and ReadBack reads it from there.
	Flush, ReadBack bool
	// Lock keeps other runs out. Concurrent says that others may be writing.
	Lock, Concurrent bool

	// Lends says that other runs read new files by their names, so no directory is staged.
	Lends bool

	// Resume keeps what has been written of a large file, if the run is interrupted.
	Resume bool
	// WholeFiles offers no old copy as a basis.
	WholeFiles bool
	// Clone lets a file start as a reflink of an earlier copy.
	Clone bool

	Publishing Publishing

	// RootMode is that of a root which has to be made.
	RootMode uint32
	// RootCountsAsOld takes a root that had to be made for one that was there.
	RootCountsAsOld bool
	// RootIsForeign says that the root only receives entries, and keeps its own metadata.
	RootIsForeign bool

	// What is replaced or deleted is kept if there is a place for backups, or
	// else if BackupSuffix is set. The suffix is added to its name.
	BackupSuffix string
	// KeepRecords keeps the manifest's lines for files that this run does not cover.
	KeepRecords bool
	// KeepManifest only reads the earlier one. Another run writes the new one.
	KeepManifest bool
	// Hash is the algorithm of the source's sums.
	Hash digest.Algorithm

	// Protected is paths that are no leftovers, whatever their names.
	Protected []PathSet

	// BatchFiles is the most files that the Writers together hold open for a flush.
	BatchFiles int
}

// Publishing is the departures from the usual way in which a file comes to its name.
type Publishing struct {
	// KeepPartial keeps what an interrupted run has written of a file. Without a directory
	// for that, it takes the file's name, in place of the old copy.
	KeepPartial bool
	// PartialDir is such a directory: a clean path that leads down from each file's own. Places.Partials is another.
	PartialDir string
	// Delay keeps complete files in PartialDir too, and gives them their names at the end of the run.
	Delay bool
	// Preallocate gives every file all its room before the first byte.
	Preallocate bool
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
