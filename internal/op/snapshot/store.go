package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// store makes the changes to a directory of snapshots, outside their trees.
// Each is on the disk before the next begins. A dry run has no store.
type store struct {
	path         string // as the user spelled it
	dir, control int
}

// lockStore makes the directory if it is missing.
func lockStore(place *operand.Place, path string) (*store, error) {
	dir, err := openSubdir(place.Base, ".")
	for _, name := range place.Missing {
		if err == nil {
			parent := dir
			dir, err = makeSubdir(parent, name, 0o777)
			fsx.Close(parent)
		}
	}
	if err != nil {
		return nil, problem.Entry("open destination", path, err)
	}
	// A sync takes the same lock. Any other error is that of a filesystem without locks.
	if fsx.Retry(func() error { return unix.Flock(dir, unix.LOCK_EX|unix.LOCK_NB) }) == unix.EWOULDBLOCK {
		fsx.Close(dir)
		return nil, fmt.Errorf("another run is writing to %s; wait for it", text.Quote(path))
	}
	return &store{path: path, dir: dir, control: -1}, nil
}

func (s *store) close() {
	if s.control >= 0 {
		fsx.Close(s.control)
	}
	fsx.Close(s.dir)
}

func makeSubdir(parent int, name string, mode uint32) (int, error) {
	err := fsx.At(parent, name).Mkdir(mode)
	if err == nil {
		err = flushDir(parent)
	}
	if err != nil && err != unix.EEXIST {
		return -1, err
	}
	return openSubdir(parent, name)
}

func flushDir(dir int) error {
	if err := fsx.Fsync(dir); err != unix.EINVAL { // which means that there is nothing to flush
		return err
	}
	return nil
}

func (s *store) failure(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return problem.Entry(op, fsx.Under(s.path, name), err)
}

// prepare refuses a filesystem without hard links, and otherwise stores the series.
func (s *store) prepare(source string) (err error) {
	if s.control, err = makeSubdir(s.dir, controlName, 0o755); err != nil {
		return s.failure("create", controlName, err)
	}
	if err = s.tryHardLink(); fsx.IsUnsupported(err) {
		_ = fsx.At(s.dir, controlName).Unlink(true) // unless it holds something
		return fmt.Errorf("%s cannot hold hard links, so each snapshot would be a full copy; choose another filesystem, or use sync with --backup-dir", text.Quote(s.path))
	}
	if err != nil {
		return s.failure("write in", controlName, err)
	}
	return writeJSON(s, seriesName, series{format, source})
}

func (s *store) tryHardLink() error {
	first, second := fsx.At(s.control, scratchName), fsx.At(s.control, scratchName+"-link")
	_ = second.Unlink(false) // a killed run may have left it
	if err := s.writeScratch(nil); err != nil {
		return err
	}
	err := first.LinkTo(second)
	_ = first.Unlink(false)
	_ = second.Unlink(false)
	return err
}

func (s *store) writeScratch(content []byte) error {
	_ = fsx.At(s.control, scratchName).Unlink(false) // if it stays, the open fails
	fd, err := fsx.Open(s.control, scratchName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o644, false)
	if err != nil {
		return err
	}
	if _, err = fsx.File(fd).WriteAt(content, 0); err == nil && len(content) > 0 {
		err = fsx.Fsync(fd)
	}
	closeErr := os.NewSyscallError("close", unix.Close(fd))
	return cmp.Or(err, closeErr)
}

func writeJSON[T series | record](s *store, name string, value T) error {
	content, err := json.Marshal(value)
	if err == nil {
		err = s.writeScratch(append(content, '\n'))
	}
	if err == nil {
		err = fsx.At(s.control, scratchName).RenameTo(fsx.At(s.control, name), true)
	}
	if err == nil {
		err = flushDir(s.control)
	}
	return s.failure("write", fsx.Join(controlName, name), err)
}

func (s *store) writeRecord(r record) error {
	return writeJSON(s, Snapshot{Time: r.Time}.id()+recordSuffix, r)
}

func (s *store) rename(from, to Snapshot) error {
	err := fsx.At(s.dir, from.Name()).RenameTo(fsx.At(s.dir, to.Name()), false)
	if err == nil {
		err = flushDir(s.dir)
	}
	return s.failure("rename", from.Name(), err)
}

var errNoSymlinks = errors.New("the filesystem cannot hold a symlink")

// pointLatest looks at the name again, since the copy may have taken hours.
func (s *store) pointLatest(c *catalog, to Snapshot) error {
	if c.readLatest(s.dir); c.latestIsForeign {
		return foreignLatest(s.path)
	}
	scratch := fsx.At(s.control, scratchName)
	_ = scratch.Unlink(false) // if it stays, the next call fails
	err := fsx.Retry(func() error { return unix.Symlinkat(to.Name(), s.control, scratchName) })
	if fsx.IsUnsupported(err) && c.latest == "" {
		err = errNoSymlinks
	}
	if err == nil {
		err = flushDir(s.control)
	}
	if err == nil {
		err = scratch.RenameTo(fsx.At(s.dir, latestName), c.latest != "")
	}
	if err == nil {
		err = flushDir(s.dir)
	}
	return s.failure("write", latestName, err)
}

func foreignLatest(dir string) error {
	return fmt.Errorf("%s was not made by ringsync snapshot, so it is not replaced; rename it, or choose another directory", text.Quote(fsx.Under(dir, latestName)))
}

// dropSpareRecords forgets the snapshots that are gone. What it cannot do is left for the next run.
func (s *store) dropSpareRecords() {
	c, err := readCatalog(s.dir, s.path)
	if err != nil {
		return
	}
	for _, present := range c.snapshots {
		delete(c.records, present.id())
	}
	delete(c.records, c.latest) // or the symlink would no longer be ours
	for id := range c.records {
		_ = fsx.At(s.control, id+indexSuffix).Unlink(false)
		_ = fsx.At(s.control, id+recordSuffix).Unlink(false)
	}
}

// unmake takes back the directories that lockStore has made, if they are empty.
func unmake(place *operand.Place) {
	for last := range slices.Backward(place.Missing) {
		_ = fsx.At(place.Base, filepath.Join(place.Missing[:last+1]...)).Unlink(true)
	}
}
