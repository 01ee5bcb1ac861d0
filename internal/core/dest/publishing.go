package dest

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
