// Package index is the stored list of what a snapshot holds. It is sorted by path and cut
// into blocks, so that it can be searched and streamed without being held whole.
// format.go has the layout.
package index

import (
	"cmp"
	"errors"
	"strings"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
)

// Errors of reading, beside those of the file itself.
var (
	ErrDamaged = errors.New("the index is damaged")
	ErrNewer   = errors.New("the index has a format that only a later ringsync knows")
)

// Sum is a hash by digest.Comparison, as the start of a digest.Sum has it.
type Sum [16]byte

// SumOfLink returns what is stored for a symlink.
func SumOfLink(target string) Sum { return xxh3.HashString128(target).Bytes() }

// Entry is one name in the tree. The root has none, and a directory has only Path and Type.
type Entry struct {
	Path string
	Type meta.Type
	// Size and Mtime are those of a regular file.
	Size  int64
	Mtime meta.Time
	// Sum is of a regular file's content, or of a symlink's target.
	Sum Sum

	// Ino and Ctime are the source's, when it had this content. They are zero if that is not known.
	Ino   uint64
	Ctime meta.Time
	// NoXattrs says that the source had no extended attributes then.
	NoXattrs bool

	// Added says that the file took new room. Of several names, one has it.
	Added bool
	// Unproven says that Sum was taken from the copy, and never compared with the source.
	Unproven bool
	// Stale is 0 unless the source could not be read, so that an earlier copy stands in. It is then
	// the date of the last snapshot in which that copy was current, in seconds since 1970.
	Stale int64
}

// Totals count the regular files of an index.
type Totals struct {
	Files, Bytes           int64
	AddedFiles, AddedBytes int64
	Stale, Unproven        int64
}

func (t *Totals) add(e *Entry) {
	if e.Type != meta.File {
		return
	}
	t.Files, t.Bytes = t.Files+1, t.Bytes+e.Size
	if e.Added {
		t.AddedFiles, t.AddedBytes = t.AddedFiles+1, t.AddedBytes+e.Size
	}
	if e.Stale != 0 {
		t.Stale++
	}
	if e.Unproven {
		t.Unproven++
	}
}

// Compare is the order of an index: by bytes, but with the slash first, so that all that is in a directory follows it.
func Compare(a, b string) int {
	switch i := sharedPrefix(a, b); {
	case i == len(a) || i == len(b):
		return cmp.Compare(len(a), len(b))
	case a[i] == '/':
		return -1
	case b[i] == '/':
		return 1
	default:
		return cmp.Compare(a[i], b[i])
	}
}

func sharedPrefix(a, b string) (i int) {
	const word = 8
	most := min(len(a), len(b))
	for i+word <= most && a[i:i+word] == b[i:i+word] {
		i += word
	}
	for i < most && a[i] == b[i] {
		i++
	}
	return i
}

// IsAtOrBelow reports whether path is top, or lies in it. The root is ".".
func IsAtOrBelow(path, top string) bool {
	rest, found := strings.CutPrefix(path, top)
	return top == "." || found && (rest == "" || rest[0] == '/')
}
