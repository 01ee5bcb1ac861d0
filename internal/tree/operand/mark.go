package operand

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Mark lets another machine recognise a directory that it can reach too.
type Mark struct {
	ID    meta.ID
	Ctime meta.Time
	// Served says that it lies on a file server, whose clients each have their own device number.
	Served bool
}

// Is reports whether two marks are of one directory. Cloned machines have the
// same inode numbers and times, so those count only if a file server is involved.
func (m Mark) Is(other Mark) bool {
	looksAlike := m.ID.Ino == other.ID.Ino && m.Ctime == other.Ctime && m.Ctime.Nsec != 0
	return m.ID != meta.ID{} && m.ID == other.ID || looksAlike && (m.Served || other.Served)
}

// MarkOf returns the zero Mark, which is no other, for a directory that cannot be reached.
func MarkOf(path string) Mark {
	fd, err := fsx.Open(unix.AT_FDCWD, path, unix.O_PATH|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return Mark{}
	}
	defer fsx.Close(fd)
	st, _ := fsx.FD(fd).DescribeAfresh()
	kind := fsx.FilesystemOf(fd)
	return Mark{st.ID, st.Ctime, kind.IsNFS() || kind.IsSMB() || kind.IsFUSE()}
}

// Lineage returns the marks of a real path and of each directory above it.
func Lineage(realPath string) (marks []Mark) {
	for ; realPath != filepath.Dir(realPath); realPath = filepath.Dir(realPath) {
		marks = append(marks, MarkOf(realPath))
	}
	return append(marks, MarkOf(realPath))
}
