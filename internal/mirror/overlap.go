package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// checkOverlap refuses trees in which writing to one would write to the other.
// Mounts below either root count, since a bind mount can show one in the other.
func (s *site) checkOverlap(opts Options) error {
	src, dst := text.Quote(opts.Source), text.Quote(opts.Dest)
	if s.pair.IsFile() {
		if sameFile(s.pair.Src(s.pair.SrcName), s.pair.Dst(s.pair.SrcName)) {
			return fmt.Errorf("%s and %s are the same file", src, text.Quote(s.pair.Dst(s.pair.SrcName)))
		}
		return nil
	}
	if slices.Contains(operand.Inside(s.mounts, s.realDest, s.realSource), ".") {
		return fmt.Errorf("%s and %s are the same directory", src, dst)
	}
	if len(operand.Inside(s.mounts, s.realDest, s.realSource)) > 0 {
		return fmt.Errorf("source %s is inside destination %s; choose trees that do not overlap", src, dst)
	}
	if path, ok := s.selectedInSource(s.realDest, true); ok {
		return fmt.Errorf("destination %s is inside source %s; put it elsewhere, or pass --exclude %s", dst, src, text.Quote("/"+path))
	}

	for _, point := range s.mounts.Below(s.realDest) {
		if _, ok := s.selectedInSource(point, true); ok {
			return fmt.Errorf("the mount at %s shows part of source %s inside destination %s", text.Quote(point), src, dst)
		}
	}
	for _, point := range s.mounts.Below(s.realSource) {
		path, _ := fsx.Within(s.realSource, point)
		if s.reaches(path, true) && len(operand.Inside(s.mounts, s.realDest, point)) > 0 {
			return fmt.Errorf("the mount at %s shows part of destination %s inside source %s", text.Quote(point), dst, src)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// selectedInSource returns the path by which the walk would come to a place.
func (s *site) selectedInSource(place string, isDir bool) (string, bool) {
	for _, path := range operand.Inside(s.mounts, s.realSource, place) {
		if s.reaches(path, isDir) {
			return path, true
		}
	}
	return "", false
}

// reaches reports whether the walk would read what lies at path in the source.
func (s *site) reaches(path string, isDir bool) bool {
	if path == "." {
		return !s.pair.IsFile()
	}
	root, _ := fsx.FD(s.sourceFD).Stat()
	for above := path; s.selection.OneFileSystem && above != "."; above = filepath.Dir(above) {
		if st, err := fsx.At(s.sourceFD, above).Stat(); err == nil && st.Dev != root.Dev {
			return false
		}
	}
	return s.selection.Selects(path, isDir)
}

// fromDest resolves a backup or link directory, which leads from the destination.
func (s *site) fromDest(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = s.pair.DstDir + "/" + path
	}
	return operand.Real(path)
}

// placeExtras checks where the backup directory and the manifest lie, and
// protects them and the link directories from deletion.
func (s *site) placeExtras(opts Options) (err error) {
	for _, dir := range opts.LinkDests {
		if place, err := s.fromDest(dir); err == nil {
			for _, path := range operand.Inside(s.mounts, s.realDest, place) {
				s.protected[path] = true
			}
		}
	}
	if opts.BackupDir != "" {
		if s.backupPath, err = s.fromDest(opts.BackupDir); err != nil {
			return err
		}
		if err := s.checkBackupDir(); err != nil {
			return err
		}
	}
	if opts.Manifest == "" {
		return nil
	}
	dir, name := operand.Split(opts.Manifest)
	if dir, err = operand.Real(dir); err != nil {
		return err
	}
	if err := s.checkManifest(opts.Manifest, dir); err != nil {
		return err
	}
	return s.placeOutput("--manifest", filepath.Join(dir, name), false)
}

func (s *site) checkBackupDir() error {
	if info, err := os.Stat(s.backupPath); err == nil && !info.IsDir() {
		return fsx.PathError("--backup-dir", s.backupPath, unix.ENOTDIR)
	}
	if s.backupPath == s.realDest {
		return fmt.Errorf("--backup-dir %s is the destination itself", text.Quote(s.backupPath))
	}
	return s.placeOutput("--backup-dir", s.backupPath, true)
}

func (s *site) checkManifest(path, realDir string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--manifest %s exists and is not a regular file", text.Quote(path))
	}
	dir, _ := operand.Split(path)
	if err := unix.Access(dir, unix.W_OK); err != nil && (err != unix.ENOENT || realDir != s.realDest) {
		return fsx.PathError("write manifest in", dir, err)
	}
	return nil
}

// placeOutput refuses a place that the run would both write to and sync.
func (s *site) placeOutput(flag, place string, isDir bool) error {
	if _, ok := s.selectedInSource(place, isDir); ok {
		return fmt.Errorf("%s %s is inside the source, which is never written to", flag, text.Quote(place))
	}
	for _, path := range operand.Inside(s.mounts, s.realDest, place) {
		st, err := fsx.At(s.sourceFD, path).Stat()
		taken := err == nil && s.reaches(path, fsx.IsDir(&st))
		if s.pair.IsFile() {
			taken = path == s.pair.DstName
		}
		if taken {
			return fmt.Errorf("%s %s is where the source's own %s goes; choose another name", flag, text.Quote(place), text.Quote(path))
		}
		s.protected[path] = true
		for above := path; above != "."; {
			above = filepath.Dir(above)
			s.written[above] = true
		}
	}
	return nil
}
