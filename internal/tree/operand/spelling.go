package operand

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// AreSpellings reports whether two real paths are spellings of one entry, on a
// filesystem that ignores case. Inode numbers cannot tell: FUSE may give each
// spelling its own.
func AreSpellings(a, b string) bool {
	if a == b {
		return true
	}
	nameA, nameB := filepath.Base(a), filepath.Base(b)
	if a == filepath.Dir(a) || b == filepath.Dir(b) || plan.FoldKey(nameA) != plan.FoldKey(nameB) || !AreSpellings(filepath.Dir(a), filepath.Dir(b)) {
		return false
	}
	if nameA == nameB {
		return true
	}
	_, errA := fsx.At(unix.AT_FDCWD, a).Stat()
	_, errB := fsx.At(unix.AT_FDCWD, b).Stat()
	if errA != nil || errB != nil {
		return false
	}
	listed := 0 // both can be reached, so they are two entries only if both are listed
	for name, err := range fsx.Names(unix.AT_FDCWD, filepath.Dir(a), false) {
		if err != nil {
			return false
		}
		if name == nameA || name == nameB {
			listed++
		}
	}
	return listed < 2
}
