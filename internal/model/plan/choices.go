package plan

// Choices is the part of a Policy that bends how the two trees are seen.
type Choices struct {
	Disguise   Disguise
	Privilege  Privilege
	XattrRules XattrRules `cbor:"-"` // compiled on each machine
	// Atimes keeps access times, and repairs a copy whose own differs by a second.
	Atimes bool

	// SkipUnsafeLinks passes over the symlinks that IsUnsafeLink reports.
	SkipUnsafeLinks bool
	// KeepDirLinks lets a symlink to a directory be the copy of a directory.
	KeepDirLinks bool
	// OmitImpliedDirs uses the directories above a listed path as they are, and
	// makes those that are missing as mkdir -p would.
	OmitImpliedDirs bool
}
