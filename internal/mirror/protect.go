package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/lines"
	"ringsync/internal/manifest"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// pathSet holds a few paths in the destination.
type pathSet []string

// has ignores the differences of spelling that a destination may, if it folds.
func (set pathSet) has(path string, folds bool) bool {
	for _, member := range set {
		if member == path || folds && foldKey(member) == foldKey(path) {
			return true
		}
	}
	return false
}

// covers reports a path that is a member, or lies below one.
func (set pathSet) covers(path string) bool {
	return slices.ContainsFunc(set, func(member string) bool { return strings.HasPrefix(path+"/", member+"/") })
}

// hasEntry is has for a name in d, or with no name, for d itself.
func (set pathSet) hasEntry(d *directory, name string) bool {
	return len(set) > 0 && set.has(d.pathOf(name), d.mayFold)
}

// spellFromDest spells a backup or link directory, which leads from the destination.
func (s *site) spellFromDest(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return s.pair.DstDir + "/" + path
}

// protect keeps a path from deletion, with the symlinks that it passes through.
func (s *site) protect(spelled string) {
	add := func(place string) { s.protected = append(s.protected, operand.Inside(s.mounts, s.realDest, place)...) }
	if place, err := operand.Real(spelled); err == nil {
		add(place)
	}
	for path := spelled; path != "." && path != "/"; {
		dir, name := operand.Split(path)
		if st, err := fsx.At(unix.AT_FDCWD, dir+"/"+name).Stat(); err == nil && fsx.IsSymlink(&st) {
			if place, err := operand.Real(dir); err == nil {
				add(filepath.Join(place, name))
			}
		}
		path = dir
	}
}

// placeExtras checks where the backup directory and the manifest lie, and
// protects them and the link directories.
func (s *site) placeExtras(opts Options) error {
	for _, dir := range opts.LinkDests {
		s.protect(s.spellFromDest(dir))
	}
	if opts.BackupDir != "" {
		if err := s.placeBackups(s.spellFromDest(opts.BackupDir)); err != nil {
			return err
		}
	}
	if opts.Manifest != "" {
		return s.placeManifest(opts.Manifest, opts.NoClobber)
	}
	return nil
}

func (s *site) placeBackups(spelled string) (err error) {
	if s.backupPath, err = operand.Real(spelled); err != nil {
		return err
	}
	if info, err := os.Stat(s.backupPath); err == nil && !info.IsDir() {
		return fsx.PathError("--backup-dir", s.backupPath, unix.ENOTDIR)
	}
	for _, tree := range []string{s.realSource, s.realDest} {
		if len(operand.Inside(s.mounts, s.backupPath, tree)) > 0 {
			return fmt.Errorf("--backup-dir %s is or holds %s, so backups could overwrite it; name a directory of its own",
				text.Quote(s.backupPath), text.Quote(tree))
		}
	}
	s.protect(spelled)
	return s.placeOutput("--backup-dir", s.backupPath, true)
}

func (s *site) placeManifest(path string, noClobber bool) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--manifest %s exists and is not a regular file", text.Quote(path))
	} else if err == nil && noClobber && !isManifest(path) {
		return fmt.Errorf("--manifest %s exists and is not a manifest, and --no-clobber keeps it", text.Quote(path))
	}
	dir, name := operand.Split(path)
	realDir, err := operand.Real(dir)
	if err != nil {
		return err
	}
	if err := unix.Access(dir, unix.W_OK); err != nil && (err != unix.ENOENT || realDir != s.realDest) {
		return fsx.PathError("write manifest in", dir, err)
	}
	if _, ok := s.selectedInSource(realDir, true); ok { // its temporary file would be there too
		return fmt.Errorf("--manifest %s is inside the source, which is never written to", text.Quote(path))
	}
	s.protect(path)
	return s.placeOutput("--manifest", filepath.Join(realDir, name), false)
}

func isManifest(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return lines.Read(file, false, func(line string, _ int) (err error) {
		_, _, err = manifest.Parse(line)
		return err
	}) == nil
}

// placeOutput refuses a place that the run would both write to and sync.
func (s *site) placeOutput(flag, place string, isDir bool) error {
	if _, ok := s.selectedInSource(place, isDir); ok {
		return fmt.Errorf("%s %s is inside the source, which is never written to", flag, text.Quote(place))
	}
	for _, path := range operand.Inside(s.mounts, s.realDest, place) {
		if s.sourceTakes(path) {
			return fmt.Errorf("%s %s is where the source's own %s goes; choose another name", flag, text.Quote(place), text.Quote(path))
		}
		for above := path; above != "."; {
			above = filepath.Dir(above)
			s.written = append(s.written, above)
		}
	}
	return nil
}

// sourceTakes reports whether a selected entry would be copied to path.
func (s *site) sourceTakes(path string) bool {
	folds := s.destMayFold()
	if s.pair.IsFile() {
		return pathSet{s.pair.DstName}.has(path, folds)
	}
	found := "."
	for name := range strings.SplitSeq(path, "/") {
		if dir, err := fsx.OpenDir(s.sourceFD, found, unix.O_PATH, s.selection.FollowLinks); err == nil {
			if _, err := fsx.At(dir, name).Stat(); folds && errors.Is(err, unix.ENOENT) {
				anyName(dir, func(other string) bool {
					if foldKey(other) == foldKey(name) {
						name = other
					}
					return name == other
				})
			}
			fsx.Close(dir)
		}
		found = fsx.Join(found, name)
	}
	st, err := fsx.At(s.sourceFD, found).Stat()
	return err == nil && s.reaches(found, fsx.IsDir(&st))
}

func (s *site) destMayFold() bool {
	fd, err := fsx.Open(unix.AT_FDCWD, nearestDirectory(s.pair.DstDir), unix.O_RDONLY, 0, true)
	if err != nil {
		return true
	}
	defer fsx.Close(fd)
	return newFilesystem(fd).mayFold(fd)
}
