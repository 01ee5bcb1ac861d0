package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/operand"
	"ringsync/internal/text"
	"ringsync/walk"
)

// site is where a run takes place: its roots, checked and open.
type site struct {
	pair      operand.Pair
	selection walk.Options
	mounts    fsx.Mounts

	realSource, realDest string
	sourceFD             int
	destFD               int // -1 while the destination does not exist
	firstOfSeries        bool
	created              bool
	top                  string      // the directory whose metadata the destination takes, if any
	topStat              unix.Stat_t // with a layout

	backupPath string
	// protected holds the paths in the destination that are never deleted, and
	// written the directories above those that the run writes to by the way.
	protected, written pathSet
	unmounted          pathSet // in the source, since an earlier run of the series
	sources            pathSet // roots of sources that lie in the destination
}

// survey makes every check that needs no walk. It changes nothing.
func survey(opts Options) (_ *site, err error) {
	if fsx.SpareDescriptors() < leastDescriptors {
		return nil, errors.New("too few files may be open; raise ulimit -n to 40 or more")
	}
	for _, path := range opts.RequireMounts {
		if err := requireMount(path); err != nil {
			return nil, err
		}
	}
	s := &site{sourceFD: -1, destFD: -1, mounts: fsx.ReadMounts()}
	if err := s.readOperands(opts); err != nil {
		return nil, err
	}
	for _, step := range []func(Options) error{s.openSource, s.checkOverlap, s.placeExtras, s.checkMerged, s.openDest} {
		if err := step(opts); err != nil {
			s.close()
			return nil, err
		}
	}
	if err := opts.Series.resume(s); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *site) readOperands(opts Options) (err error) {
	if layout := opts.Layout; layout != nil {
		s.pair = operand.Pair{SrcDir: opts.Source, DstDir: opts.Dest, SrcName: layout.Only, DstName: layout.As}
		s.selection, s.top = opts.Select, layout.Top
		if s.top != "" { // now, since making the destination may change it
			s.topStat, err = fsx.Ref{FD: unix.AT_FDCWD, Name: s.top, Follow: true}.Stat()
		}
		return err
	}
	if s.pair, err = operand.Resolve(opts.Source, opts.Dest); err != nil {
		return err
	}
	if !s.pair.IsFile() {
		s.top = s.pair.SrcDir
	} else if opts.Delete != nil {
		return errors.New("--delete needs a directory as the source")
	}
	s.selection, err = s.pair.Narrow(opts.Select)
	return err
}

func requireMount(path string) error {
	mounted, err := fsx.Ref{FD: unix.AT_FDCWD, Name: path, Follow: true}.IsMountPoint()
	if err != nil {
		return fsx.PathError("--require-mount", path, err)
	}
	if !mounted || path == "" {
		return fmt.Errorf("%s is not a mount point; mount it first", text.Quote(path))
	}
	return nil
}

func (s *site) openSource(opts Options) (err error) {
	if s.sourceFD, err = fsx.OpenRoot(s.pair.SrcDir); err == nil && s.selection.List == nil {
		var fd int
		if fd, err = fsx.Open(s.sourceFD, ".", unix.O_RDONLY, 0, false); err == nil {
			fsx.Close(fd)
		}
	}
	if err != nil {
		return fsx.PathError("open source", s.pair.SrcDir, err)
	}
	if s.realSource, err = operand.Real(s.pair.SrcDir); err != nil {
		return err
	}
	if s.realDest, err = operand.Real(s.pair.DstDir); err == nil && opts.MakePath && operand.IsDirectory(s.realDest) {
		s.pair.DstDir = existing(s.pair.DstDir, s.realDest)
	}
	return err
}

// openDest opens and locks the destination, or checks that it could be made.
func (s *site) openDest(opts Options) (err error) {
	s.destFD, err = fsx.Open(unix.AT_FDCWD, s.pair.DstDir, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err == unix.EACCES && s.top == "" { // a drop box, which cannot be listed or locked
		s.destFD, err = fsx.OpenRoot(s.pair.DstDir)
	}
	if err == unix.ENOENT && !s.created {
		parent := s.pair.DstDir
		if !s.pair.IsFile() {
			parent, _ = operand.Split(parent)
		}
		if _, err := os.Stat(parent); err != nil && !opts.MakePath {
			return fmt.Errorf("the destination's parent %s does not exist; is a disk not mounted? --mkpath creates it", text.Quote(parent))
		}
		return nil
	}
	if err != nil {
		return fsx.PathError("open destination", s.pair.DstDir, err)
	}

	if opts.NoLock || opts.DryRun || opts.Series.hasBegun() || s.pair.IsFile() && !operand.IsDirectory(opts.Dest) {
		return nil
	}
	// Any other error means a filesystem without locks.
	if fsx.Retry(func() error { return unix.Flock(s.destFD, unix.LOCK_EX|unix.LOCK_NB) }) == unix.EWOULDBLOCK {
		return fmt.Errorf("another run is writing to %s; wait for it, or pass --no-lock", text.Quote(s.pair.DstDir))
	}
	return nil
}

// create makes the destination if it is missing: the run's first change.
func (s *site) create(opts Options) error {
	if s.destFD >= 0 {
		return nil
	}
	path, mode := s.pair.DstDir, uint32(0o700) // it gets the source's mode last
	if opts.MakePath {
		path = s.realDest
	}
	// With a layout, a path is made as by mkdir -p, and then counts as found.
	found := opts.Layout != nil && opts.MakePath
	if s.top == "" || found {
		mode = 0o777
	} else if !opts.keeps(meta.Mode) {
		mode |= s.topStat.Mode & 0o777
	}
	if err := makeDirectories(path, mode, opts.Fsync); err != nil {
		return err
	}
	s.created, s.pair.DstDir = true, existing(s.pair.DstDir, path)
	defer func() { s.created = !found }()
	return s.openDest(opts)
}

// existing prefers the user's spelling, which fails only if it passes through
// a directory that was never made.
func existing(spelled, resolved string) string {
	if operand.IsDirectory(spelled) {
		return spelled
	}
	return resolved
}

// makeDirectories is mkdir -p, with a mode for the last directory alone.
func makeDirectories(path string, mode uint32, flush bool) error {
	parent, _ := operand.Split(path)
	err := fsx.At(unix.AT_FDCWD, path).Mkdir(mode)
	if err == unix.ENOENT && parent != filepath.Clean(path) {
		if err := makeDirectories(parent, 0o777, flush); err != nil {
			return err
		}
		err = fsx.At(unix.AT_FDCWD, path).Mkdir(mode)
	}
	if err == nil && flush {
		if fd, openErr := fsx.Open(unix.AT_FDCWD, parent, unix.O_RDONLY, 0, true); openErr == nil {
			defer fsx.Close(fd)
			err = flushDirectory(fd)
		}
	}
	if err != nil && err != unix.EEXIST {
		return fsx.PathError("create", path, err)
	}
	return nil
}

func (s *site) close() {
	for _, fd := range []int{s.sourceFD, s.destFD} {
		if fd >= 0 {
			fsx.Close(fd)
		}
	}
}
