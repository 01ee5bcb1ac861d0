package meta

import "cmp"

// Time is a moment of any date. Nanoseconds in one int64 would end in 2262.
type Time struct{ Sec, Nsec int64 }

// Compare returns -1, 0 or 1 as t is before, equal to or after u.
func (t Time) Compare(u Time) int {
	return cmp.Or(cmp.Compare(t.Sec, u.Sec), cmp.Compare(t.Nsec, u.Nsec))
}

// ID identifies an inode on one machine.
type ID struct{ Dev, Ino uint64 }

// Compare orders inodes roughly as they lie on the disk.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Dev, other.Dev), cmp.Compare(id.Ino, other.Ino))
}

// Type is the bits of a mode that say what an entry is.
type Type uint32

// The types, with the values that Linux gives them.
const (
	FIFO        Type = 0o010000
	CharDevice  Type = 0o020000
	Directory   Type = 0o040000
	BlockDevice Type = 0o060000
	File        Type = 0o100000
	Symlink     Type = 0o120000
	Socket      Type = 0o140000
)

// TypeOf returns the type in a mode.
func TypeOf(mode uint32) Type { return Type(mode & 0o170000) }

// IsDevice reports a block or character device.
func (t Type) IsDevice() bool { return t == BlockDevice || t == CharDevice }

func (t Type) String() string {
	switch t {
	case File:
		return "file"
	case Directory:
		return "directory"
	case Symlink:
		return "symlink"
	case FIFO:
		return "FIFO"
	case Socket:
		return "socket"
	case BlockDevice:
		return "block device"
	}
	return "character device"
}

// Stat is what stat says of an inode, in the same form on every architecture.
type Stat struct {
	ID                  ID
	Mode                uint32 // with the type bits
	UID, GID            uint32
	Links               uint32
	Size, Blocks        int64
	Rdev                uint64
	Atime, Mtime, Ctime Time
}

// Type returns what the entry is.
func (s *Stat) Type() Type { return TypeOf(s.Mode) }

// IsFile reports a regular file.
func (s *Stat) IsFile() bool { return s.Type() == File }

// IsDir reports a directory.
func (s *Stat) IsDir() bool { return s.Type() == Directory }

// Steady reports that nothing was seen to happen to a file between two looks.
func (s *Stat) Steady(later *Stat) bool {
	return s.Size == later.Size && s.Mtime == later.Mtime && s.Ctime == later.Ctime
}

// Meta returns the inode's metadata, given its extended attributes.
func (s *Stat) Meta(xattrs []Xattr) Meta {
	return Meta{Mode: s.Mode, UID: s.UID, GID: s.GID, Atime: s.Atime, Mtime: s.Mtime, Xattrs: xattrs}
}
