package fsx

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// DirBufferSize is a good size for ReadDir's buffer.
const DirBufferSize = 32 << 10

// Dirent is one name in a directory, kept small because there may be millions.
type Dirent struct {
	Name  string
	Order uint32 // the low bits of the inode number: near numbers are near on disk
	Type  uint8  // a DT_ constant; some filesystems always say DT_UNKNOWN
	// Source is for a caller that merges listings; it takes up no more room.
	Source uint16
}

// Offsets in struct linux_dirent64.
const (
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

// ReadDir passes each entry of a newly opened directory to visit, except "." and "..".
func ReadDir(fd int, buf []byte, visit func(Dirent)) error {
	for {
		n, err := unix.Getdents(fd, buf)
		if err == unix.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[direntLength:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[direntName:], []byte{0})
			if string(name) != "." && string(name) != ".." {
				visit(Dirent{Name: string(name), Order: uint32(binary.NativeEndian.Uint64(record)), Type: record[direntType]})
			}
		}
	}
}

// IsDir reports whether the entry, listed in dir, is a directory.
func (d Dirent) IsDir(dir int, follow bool) bool {
	if d.Type == unix.DT_UNKNOWN || follow && d.Type == unix.DT_LNK {
		st, err := Ref{FD: dir, Name: d.Name, Follow: follow}.Stat()
		return err == nil && IsDir(&st)
	}
	return d.Type == unix.DT_DIR
}
