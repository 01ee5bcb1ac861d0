package request

// Rsync is what only rsync's command line can say of its sources. It counts if the policy has rsync's
// dialect. Each source is then read as rsync reads it: a slash at its end means what the directory holds.
type Rsync struct {
	// Rules are in the syntax of --filter, and merge no file but each directory's own. NUL ends the lines of those.
	Rules []string `path:"no"`
	NUL   bool
	// Listed takes the operands from Entries, which lead from the one source. They may be many, so they cross ahead of the rest.
	Listed  bool
	Entries []string `cbor:"-"`

	Recursive, Dirs, Relative, PruneEmptyDirs bool
	// FollowDirs follows the symlinks that lead to a directory, and FollowUnsafe those that lead out of the tree.
	FollowDirs, FollowUnsafe bool
	// ListOnly reports each selected entry as an action, and never looks at the destination.
	ListOnly bool

	// Users and Groups replace owners, by the names of the destination's machine.
	Users, Groups IDMap
}

// IDMap is pairs such as "0-99:nobody,*:7", and the flag that gave them.
type IDMap struct {
	Flag, Pairs string `path:"no"`
}
