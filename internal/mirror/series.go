package mirror

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/text"
	"ringsync/walk"
)

// errTreeReplaced ends a series whose source or destination is no longer the one it began with.
var errTreeReplaced = errors.New("is gone, or is no longer the same directory")

// Series is what repeated runs over the same two trees remember. It holds the
// destination's lock from the first run until Close. The zero value is ready.
type Series struct {
	// Partial says that the next run covers only some directories.
	Partial bool

	begun        bool
	source, dest identity
	lock         int
	mounts       []string      // that have been seen below the source
	wholeSince   unix.Timespec // when the last whole run began
	runStart     time.Time
	wantsWhole   atomic.Bool

	mu        sync.Mutex
	crossings map[string]bool // directories that were on another device than their parent
	said      map[string]bool
	busy      map[string]backoff // files that would not hold still
}

type backoff struct {
	pause time.Duration
	until time.Time
}

// Close gives up the lock.
func (s *Series) Close() {
	if s.begun {
		fsx.Close(s.lock)
	}
}

// WantsWholeRun reports that the last, partial run met hard links whose other
// names it could not see.
func (s *Series) WantsWholeRun() bool { return s.wantsWhole.Load() }

// Postponed returns the directories of files that were too busy to copy, and
// when the first is due again. It is called between runs.
func (s *Series) Postponed() (dirs []string, due time.Time) {
	for path, b := range s.busy {
		if b.until.Before(s.runStart) { // it has had its next chance
			if time.Since(b.until) > time.Minute {
				delete(s.busy, path)
			}
			continue
		}
		if dirs = append(dirs, filepath.Dir(path)); due.IsZero() || b.until.Before(due) {
			due = b.until
		}
	}
	return dirs, due
}

func (s *Series) hasBegun() bool { return s != nil && s.begun }

func (s *Series) isPartial() bool { return s != nil && s.Partial }

// identity tells a directory from a later one that has its inode number.
type identity struct {
	fsx.ID
	born unix.StatxTimestamp
}

func idOf(fd int) identity {
	st, _ := fsx.FD(fd).Stat() // a failure gives the zero ID, which matches nothing
	return identity{fsx.IDOf(&st), fsx.FD(fd).Born()}
}

// resume checks that a later run has the same trees, and protects the copies
// of mounts that have gone, whose empty mount points look like deletions.
func (s *Series) resume(at *site) error {
	if !s.hasBegun() {
		return nil
	}
	if idOf(at.sourceFD) != s.source {
		return fmt.Errorf("source %s %w", text.Quote(at.pair.SrcDir), errTreeReplaced)
	}
	if idOf(at.destFD) != s.dest {
		return fmt.Errorf("destination %s %w", text.Quote(at.pair.DstDir), errTreeReplaced)
	}
	now := at.mountsBelowSource(at.mounts)
	for _, path := range s.mounts {
		if !slices.Contains(now, path) {
			at.protected, at.unmounted = append(at.protected, path), append(at.unmounted, path)
		}
	}
	return nil
}

// startRun comes once the destination exists.
func (s *Series) startRun(at *site) (err error) {
	if s == nil {
		return nil
	}
	if !s.begun {
		// A duplicate shares the lock, and outlives the run.
		if s.lock, err = unix.FcntlInt(uintptr(at.destFD), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return err
		}
		s.begun, s.source, s.dest, s.busy = true, idOf(at.sourceFD), idOf(at.destFD), map[string]backoff{}
		s.crossings, s.said, at.firstOfSeries = map[string]bool{}, map[string]bool{}, true
	}
	s.runStart = time.Now()
	s.mounts = append(s.mounts, at.mountsBelowSource(at.mounts)...)
	slices.Sort(s.mounts)
	s.mounts = slices.Compact(s.mounts)
	if s.wantsWhole.Store(false); !s.Partial {
		// The coarse clock is the one that dates files.
		return unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &s.wholeSince)
	}
	return nil
}

func (s *site) mountsBelowSource(mounts fsx.Mounts) (paths []string) {
	for _, point := range mounts.Below(s.realSource) {
		path, _ := fsx.Within(s.realSource, point)
		paths = append(paths, path)
	}
	return paths
}

// deletionIsSafe is asked after the walk of a run in a series. An empty source,
// or one whose mounts changed under the walk, is more likely absent than emptied.
func (r *run) deletionIsSafe() bool {
	series := r.opts.Series
	switch {
	case !series.hasBegun() || r.firstOfSeries:
		return true
	case r.sourceIsEmpty():
		r.warn("source " + text.Quote(r.pair.SrcDir) + " is empty, so nothing is deleted")
		return false
	case !slices.Equal(r.mountsBelowSource(r.mounts), r.mountsBelowSource(fsx.ReadMounts())):
		series.wantsWhole.Store(true)
	}
	return !series.WantsWholeRun()
}

// isFirstTime keeps a series from repeating a warning in every run.
func (s *Series) isFirstTime(topic string) bool {
	if !s.hasBegun() {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.said[topic] = true }()
	return !s.said[topic]
}

// mountIsAway reports a directory that was a mount earlier in the series, and
// is now the bare mount point or an empty stand-in. Its copy is left alone.
func (w *worker) mountIsAway(src *walk.Dir, parent *directory) bool {
	s := w.opts.Series
	if !s.hasBegun() || src.Coverage == walk.MountPoint {
		return false
	}
	crosses := src.Stat.Dev != parent.sourceDevice
	s.mu.Lock()
	crossed := s.crossings[src.Path]
	s.mu.Unlock()
	occupied := (crosses || crossed) && anyName(src.FD, func(string) bool { return true })
	if crosses && occupied {
		s.mu.Lock()
		s.crossings[src.Path] = true
		s.mu.Unlock()
	}
	away := crossed && (!crosses || !occupied) || w.unmounted.has(src.Path, false)
	if away && s.isFirstTime(src.Path) {
		w.warn(text.Quote(w.pair.Src(src.Path)) + " was a mount, and is now unmounted or empty; its copy is left as it is")
	}
	return away
}

// noteShared asks for a whole run if a partial one is about to change, or may
// wrongly keep, a destination inode that has more names than it can see.
func (w *worker) noteShared(old *unix.Stat_t, namesSeen int) {
	if w.opts.Series.isPartial() && !w.opts.DryRun && !fsx.IsDir(old) && int(old.Nlink) > namesSeen {
		w.opts.Series.wantsWhole.Store(true)
	}
}

func (s *Series) changedSinceWhole(st *unix.Stat_t) bool {
	return s.isPartial() && fsx.CompareTimes(st.Ctim, s.wholeSince) >= 0
}

// passOverGroup leaves hard links that a partial run sees only some of, and
// asks for a whole run unless they are plainly as the last one left them.
func (w *worker) passOverGroup(names []place) {
	for _, at := range names {
		dir, st, err := w.lookAgain(at)
		var old unix.Stat_t
		if err == nil {
			fsx.Close(dir)
			err = w.atDest(at, func(ref fsx.Ref) (err error) { old, err = ref.Stat(); return err })
		}
		if err != nil || w.opts.Series.changedSinceWhole(&st) || st.Size != old.Size || w.compareTimes(at.dir, st.Mtim, old.Mtim, &old) != timesMatch {
			w.opts.Series.wantsWhole.Store(true)
		}
		w.release(at.dir)
	}
}

// postpone rests a file that keeps changing, for longer each time, so that
// copying it in vain does not hold up all the others.
func (s *Series) postpone(path string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	pause := min(max(2*s.busy[path].pause, time.Second), 30*time.Second)
	s.busy[path] = backoff{pause, time.Now().Add(pause)}
}

func (s *Series) isResting(at place) bool {
	if !s.hasBegun() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.busy) > 0 && time.Now().Before(s.busy[at.path()].until)
}
