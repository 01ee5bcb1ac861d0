package fsx

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"os"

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
// It stops with ctx's error once ctx has ended.
func ReadDir(ctx context.Context, fd int, buf []byte, visit func(Dirent)) error {
	for {
		n, err := unix.Getdents(fd, buf)
		if err == unix.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; {
			if err := ctx.Err(); err != nil {
				return err
			}
			record := rest[:binary.NativeEndian.Uint16(rest[direntLength:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[direntName:], []byte{0})
			if string(name) != "." && string(name) != ".." {
				visit(Dirent{Name: string(name), Order: uint32(binary.NativeEndian.Uint64(record)), Type: record[direntType]})
			}
		}
	}
}

// Names yields the names in a directory, reading no further than it is asked
// to. lost+found at a filesystem's root is left out. An error comes last.
func Names(dir int, path string, follow bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		fd, err := OpenListing(dir, path, follow)
		if err != nil {
			yield("", err)
			return
		}
		file := os.NewFile(uintptr(fd), path)
		defer file.Close()
		for err == nil {
			var names []string
			names, err = file.Readdirnames(64)
			for _, name := range names {
				if !IsLostAndFound(fd, name) && !yield(name, nil) {
					return
				}
			}
		}
		if err != io.EOF {
			yield("", err)
		}
	}
}

// IsEmpty reports a directory that could be read, and has no names.
func IsEmpty(dir int, path string) bool {
	for name, err := range Names(dir, path, false) {
		if name != "" || err != nil {
			return false
		}
	}
	return true
}

// IsDir reports whether the entry, listed in dir, is a directory.
func (d Dirent) IsDir(dir int, follow bool) bool {
	if d.Type == unix.DT_UNKNOWN || follow && d.Type == unix.DT_LNK {
		st, err := Ref{FD: dir, Name: d.Name, Follow: follow}.Stat()
		return err == nil && IsDir(&st)
	}
	return d.Type == unix.DT_DIR
}
