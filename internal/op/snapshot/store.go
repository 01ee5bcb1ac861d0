package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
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
	// scratch names its working file. Only the holder of the lock may use scratchName.
	scratch string
}

// lockStore makes the directory if it is missing.
func lockStore(place *operand.Place, path string) (*store, error) {
	dir, err := openSubdir(place.Base, ".")
	for i, name := range place.Missing {
		if err == nil {
			parent, mode := dir, uint32(0o777)
			if i == len(place.Missing)-1 {
				mode = 0o700
			}
			dir, err = makeSubdir(parent, name, mode)
			fsx.Close(parent)
		}
	}
	if err != nil {
		return nil, problem.Entry("open destination", path, err)
	}
	s := &store{path: path, dir: dir, control: -1}
	if err := s.lock(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// openStore opens a directory that has snapshots already, without locking it. within is as in job.Env.
func openStore(path, within string) (*store, error) {
	dir, err := fsx.Open(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return nil, problem.Entry("open", path, err)
	}
	s := &store{path: path, dir: dir, control: -1, scratch: fsx.TempName{Owner: rand.Int64()}.String()}
	if err = preflight.CheckOpen(within, dir, path); err == nil {
		if s.control, err = openSubdir(dir, controlName); err == unix.ENOENT {
			err = noSeries(path)
		} else {
			err = s.failure("open", controlName, err)
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func noSeries(path string) error {
	return fmt.Errorf("%s is no directory of snapshots: it has no %s", text.Quote(path), fsx.Join(controlName, seriesName))
}

func (s *store) readCatalog() (*catalog, error) {
	c, err := readCatalog(s.dir, s.path)
	if err == nil && c.series.Format == 0 {
		err = noSeries(s.path)
	}
	return c, err
}

// lock takes the same lock as a sync.
func (s *store) lock() error {
	if !tryLock(s.dir, unix.LOCK_EX) {
		return fmt.Errorf("another run is writing to %s; wait for it", text.Quote(s.path))
	}
	s.scratch = scratchName
	return nil
}

// tryLock succeeds on a filesystem without locks.
func tryLock(fd, how int) bool {
	return fsx.Retry(func() error { return unix.Flock(fd, how|unix.LOCK_NB) }) != unix.EWOULDBLOCK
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

// prepare refuses a place that cannot hold snapshots, and otherwise stores the series.
func (s *store) prepare(source string) (err error) {
	if fsx.FD(s.dir).IsAppendOnly() {
		return fmt.Errorf("%s is append-only (chattr +a), so no snapshot in it could be renamed once it is finished; take the flag off with chattr -a", text.Quote(s.path))
	}
	isNew := fsx.IsEmpty(s.dir, ".")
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
	if isNew {
		s.closeToOthers()
	}
	return writeJSON(s, seriesName, series{Format: format, Source: source, Exact: true})
}

// closeToOthers is needed since old snapshots keep old permissions, and one write to a file changes them all.
func (s *store) closeToOthers() {
	if st, err := fsx.FD(s.dir).Describe(); err == nil && st.Mode&unix.S_ISVTX == 0 { // which marks one that is meant for everybody
		_ = fsx.FD(s.dir).Chmod(st.Mode & meta.Permissions &^ 0o077) // it may be another user's
	}
}

func (s *store) tryHardLink() error {
	first, second := fsx.At(s.control, s.scratch), fsx.At(s.control, s.scratch+"-link")
	_ = second.Unlink(false) // a killed run may have left it
	if err := s.writeScratch(nil, 0o600); err != nil {
		return err
	}
	err := first.LinkTo(second)
	_ = first.Unlink(false)
	_ = second.Unlink(false)
	return err
}

func (s *store) writeScratch(content []byte, mode uint32) error {
	_ = fsx.At(s.control, s.scratch).Unlink(false) // if it stays, the open fails
	fd, err := fsx.Open(s.control, s.scratch, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode, false)
	if err != nil {
		return err
	}
	s.handOver(fd)
	if _, err = fsx.File(fd).WriteAt(content, 0); err == nil && len(content) > 0 {
		err = fsx.Fsync(fd)
	}
	closeErr := os.NewSyscallError("close", unix.Close(fd))
	return cmp.Or(err, closeErr)
}

// handOver gives a new file of the control directory to that directory's owner, whose runs must read what root's check has stored.
func (s *store) handOver(fd int) {
	if st, err := fsx.FD(s.control).Stat(); err == nil && int(st.Uid) != os.Geteuid() {
		_ = unix.Fchown(fd, int(st.Uid), int(st.Gid)) // only root may
	}
}

func writeJSON[T series | record | lastCheck](s *store, name string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.replace(name, append(content, '\n'), 0o644)
}

// replace gives a file of the control directory new content, in one step.
func (s *store) replace(name string, content []byte, mode uint32) error {
	if old, err := fsx.At(s.control, name).Stat(); err == nil {
		mode |= old.Mode & unlistedBit
	}
	err := s.writeScratch(content, mode)
	if err == nil {
		err = fsx.At(s.control, s.scratch).RenameTo(fsx.At(s.control, name), true)
	}
	if err == nil {
		err = flushDir(s.control)
	} else {
		_ = fsx.At(s.control, s.scratch).Unlink(false)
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
	scratch := fsx.At(s.control, s.scratch)
	_ = scratch.Unlink(false) // if it stays, the next call fails
	err := fsx.Retry(func() error { return unix.Symlinkat(to.Name(), s.control, s.scratch) })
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
	present := map[string]bool{}
	for _, snapshot := range c.snapshots {
		present[snapshot.id()] = true
	}
	defer tryLock(s.control, unix.LOCK_UN)
	for name, err := range fsx.Names(s.control, ".", false) {
		if err != nil {
			return
		}
		id, _, _ := strings.Cut(name, ".")
		_, notDated := time.Parse(idLayout, id)
		isSpare := notDated == nil && !present[id] && name != c.latest+recordSuffix // without which the symlink would no longer be ours
		// A working file may be that of a check. The lock is taken no sooner, since it turns away a check that starts now.
		if isSpare || fsx.IsTempName(name) && tryLock(s.control, unix.LOCK_EX) {
			_ = fsx.At(s.control, name).Unlink(false)
		}
	}
}

// unmake takes back the directories that lockStore has made, if they are empty.
func unmake(place *operand.Place) {
	for last := range slices.Backward(place.Missing) {
		_ = fsx.At(place.Base, filepath.Join(place.Missing[:last+1]...)).Unlink(true)
	}
}
