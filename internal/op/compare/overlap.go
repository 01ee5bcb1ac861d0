package compare

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// An entry always matches itself, so comparing the two proves nothing.
var (
	errIsSource    = errors.New("it is the source itself, not a copy")
	errLeadsToCopy = errors.New("the symlink leads into the destination, so the copy would vouch for itself")
)

// overlap is where the two trees really lie.
type overlap struct{ source, dest string }

// CheckApart refuses a destination that is the source, or a selected part of it.
// The source must be visible on this machine, at pair.SrcDir.
// spelled is the source's directory as the user has written it.
func CheckApart(pair operand.Pair, spelled string, selection walk.Options) error {
	_, err := findOverlap(pair, spelled, selection)
	return err
}

// findOverlap locates the trees, with the refusals of CheckApart.
func findOverlap(pair operand.Pair, spelled string, selection walk.Options) (o overlap, err error) {
	if pair.Tops != nil {
		return findOverlapOfTops(pair, selection)
	}
	src, dst := pair.Src("."), pair.Dst(".")
	kind := "directory"
	if pair.IsFile() {
		src, dst, kind = pair.Src(pair.SrcName), pair.Dst(pair.SrcName), "file"
		spelled = fsx.Under(spelled, pair.SrcName)
	}
	srcInfo, srcErr := os.Stat(src)
	dstInfo, dstErr := os.Stat(dst)
	realSrc, srcRealErr := operand.Real(src)
	realDst, dstRealErr := operand.Real(dst)
	if srcErr == nil && dstErr == nil && (os.SameFile(srcInfo, dstInfo) || realSrc != "" && operand.AreSpellings(realSrc, realDst)) {
		return o, fmt.Errorf("%s and %s are the same %s, so there is no copy to check", text.Quote(spelled), text.Quote(dst), kind)
	}
	if pair.IsFile() {
		return o, nil
	}
	if err := cmp.Or(srcRealErr, dstRealErr); err != nil {
		return o, err
	}
	o.source, o.dest = realSrc, realDst
	for _, path := range operand.Inside(fsx.ReadMounts(), o.source, o.dest) {
		if path != "." && reaches(src, path, selection) {
			return o, fmt.Errorf("destination %s is inside source %s; pass --exclude %s", text.Quote(dst), text.Quote(spelled), text.Quote("/"+path))
		}
	}
	return o, nil
}

// findOverlapOfTops leaves a source that is its own copy to the comparison, which knows it by its inode.
func findOverlapOfTops(pair operand.Pair, selection walk.Options) (o overlap, err error) {
	if o.dest, err = operand.Real(pair.DstDir); err != nil {
		return o, err
	}
	mounts, tops := fsx.ReadMounts(), pair.Tops
	for i, source := range operand.RealPaths(tops) {
		top := tops.All()[i]
		if !top.IsDir {
			continue
		}
		for _, path := range operand.Inside(mounts, source, o.dest) {
			if path = filepath.Join(top.Name, path); selection.Selects(path, true) {
				return o, fmt.Errorf("destination %s is inside source %s; pass --exclude %s", text.Quote(pair.DstDir), text.Quote(tops.Spell(top.Name)), text.Quote("/"+path))
			}
		}
	}
	return o, nil
}

// reaches reports whether a walk of root would enter the directory at path.
// What cannot be read is left for the walk to report.
func reaches(root, path string, selection walk.Options) bool {
	fd, err := fsx.OpenRoot(root)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	top, _ := placeOf(fsx.FD(fd), selection)
	for above := path; selection.OneFileSystem && above != "."; above = filepath.Dir(above) {
		if place, _ := placeOf(fsx.At(fd, above), selection); place != top {
			return false
		}
	}
	selected, _ := selection.Selector(fd)(path, true)
	return selected
}

// placeOf returns what OneFileSystem compares.
func placeOf(dir fsx.Ref, selection walk.Options) (fsx.Place, error) {
	place, err := dir.Place()
	if selection.ByDevice {
		place.Mount = 0
	}
	return place, err
}

// liesInCopy reports an open entry of the source that is really in the destination.
func (o overlap) liesInCopy(fd int) bool {
	path, err := fsx.PathOf(fd)
	if err != nil {
		return false
	}
	_, inDest := fsx.Within(o.dest, path)
	_, inSource := fsx.Within(o.source, path)
	// If one tree holds the other, the entry belongs to the inner one.
	return inDest && (!inSource || len(o.dest) > len(o.source))
}

// leadsToCopy reports a symlink in the source whose target is in the destination.
func (o overlap) leadsToCopy(entry fsx.Ref) bool {
	if st, err := fsx.At(entry.FD, entry.Name).Stat(); err != nil || !fsx.IsSymlink(&st) {
		return false
	}
	fd, err := fsx.Open(entry.FD, entry.Name, unix.O_PATH, 0, true)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	return o.liesInCopy(fd)
}
