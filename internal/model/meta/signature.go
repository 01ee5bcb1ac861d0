package meta

import "slices"

// Signature lets a later process tell a directory from another at its path. It has no device number, which a
// restart may change. The zero value stands for a directory that is missing.
type Signature struct {
	// Inode is a hash of its number and its birth.
	Inode uint64
	// Names and Looks are set where numbers do not last, as on FAT. The first is hashes of the names
	// in it. The second is a hash of those, its mtime and its kind of filesystem.
	Names []uint64
	Looks uint64
	// Unlisted says that Names is empty because there were too many, or they could not be read.
	Unlisted bool
	// Files is set on a card or a disk of that kind, since all cards of one camera are alike at the top.
	// It is hashes of the paths and sizes of some files below.
	Files []uint64
}

// MayLoseAll returns the signature for a directory whose entries may all go before the next one is taken.
func (s Signature) MayLoseAll() Signature {
	s.Names, s.Files = nil, nil
	return s
}

// Trees stands for the directories of a run.
type Trees struct {
	Source, Dest Signature
	// Several is set for several sources. It has the directories that hold them, and then the sources, of which a file is zero.
	Several []Signature
}

// Matches reports whether a later signature is of the same directory. Where numbers do not
// last, one that has not changed may have another, and an unrelated one may have the same.
func (s Signature) Matches(later Signature) bool {
	keepsAName := len(s.Names) == 0 || later.Unlisted || slices.ContainsFunc(s.Names, func(name uint64) bool { return slices.Contains(later.Names, name) })
	gone := slices.DeleteFunc(slices.Clone(s.Files), func(file uint64) bool { return slices.Contains(later.Files, file) })
	return 2*len(gone) <= len(s.Files) && (s.Inode == later.Inode && keepsAName || s.Looks != 0 && s.Looks == later.Looks)
}
