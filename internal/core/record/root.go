package record

import (
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// NoteMade says that the destination's root is a copy of the source directory with this inode number.
func (r *Run) NoteMade(source uint64) {
	if r.own.MadeFor, r.closed = source, 0; r.own.Root == (meta.ID{}) { // it is yet to be made, and will have no mark that says so
		r.file.update(func(*Record) *Record { return &r.own })
	}
}

// rightsAt returns the bits of a directory's mode that are for its group and for others.
func rightsAt(dest string) uint32 {
	st, _ := fsx.Path(dest).Describe()
	return st.Mode & 0o77
}

// madeFor is MadeFor, unless another directory has taken the root's place.
func (r *Record) madeFor(next *Record) uint64 {
	if r.Root == (meta.ID{}) && r.End == (meta.Time{}) { // the run that was making it has been killed
		return r.MadeFor
	}
	if r.Root != next.Root && (r.Root.Ino != next.Root.Ino || r.RootBorn.Sec == 0) || r.RootBorn != next.RootBorn { // a disk may get another number
		return 0
	}
	return r.MadeFor
}

// WasMadeFor reports whether a run has made the directory at a real path, as a copy of that source. It changes nothing.
// closed is the rights that have been taken from it since, other than by a run.
func WasMadeFor(dest string, source uint64) (made bool, closed uint32) {
	root := operand.Identify(fsx.Path(dest))
	for _, inSpare := range []bool{false, true} {
		f := existingFileFor(dest, func(dir string) bool { return inSpare && strings.HasSuffix(dir, "/ringsync") })
		fd, err := fsx.Open(unix.AT_FDCWD, string(f), unix.O_RDONLY, 0, false)
		if err != nil {
			continue
		}
		open := os.NewFile(uintptr(fd), string(f))
		data, _ := io.ReadAll(io.LimitReader(open, largestFile))
		_ = open.Close()
		if stored := decode(data); source != 0 && stored.madeFor(&Record{Root: root.ID, RootBorn: root.Born}) == source {
			return true, stored.Rights &^ rightsAt(dest)
		}
	}
	return false, 0
}
