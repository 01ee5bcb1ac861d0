package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// openSnapshots keeps the earlier trees whose files can be linked instead of copied.
func (t *Tree) openSnapshots() {
	var usable []Spelled
	for _, snapshot := range t.places.Snapshots {
		if err := t.checkSnapshot(snapshot.Place.Base); err != nil {
			t.log.Warn(&problem.Problem{Code: problem.SnapshotUnusable, Path: snapshot.Place.Real, Err: err})
			continue
		}
		usable, t.snapshots = append(usable, snapshot), append(t.snapshots, &fsx.Subdirs{Root: snapshot.Place.Base})
	}
	t.places.Snapshots = usable
}

func (t *Tree) checkSnapshot(base int) error {
	root, err := fsx.Open(base, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return err
	}
	defer fsx.Close(root)
	st, err := fsx.FD(root).Stat()
	if dest, destErr := fsx.FD(t.places.Root.Place.Base).Stat(); err == nil && destErr == nil && st.Dev != dest.Dev && t.policy.Snapshots == plan.ToLink {
		return problem.OtherFilesystem
	}
	if here, _ := fsx.FD(t.rootFD).Stat(); t.policy.Snapshots == plan.ToCompare && fsx.IDOf(&st) == fsx.IDOf(&here) {
		return problem.IsDestination // whose every current file would be removed
	}
	// A new name must not reach the disk before the content it stands for.
	if err == nil && t.flusher.On {
		return fsx.Syncfs(root)
	}
	return err
}

// Snapshots returns how many there are.
func (t *Tree) Snapshots() int { return len(t.snapshots) }

// SpellLinked returns the path that a link was made from: as the user wrote a
// snapshot, or relative to the root.
func (t *Tree) SpellLinked(e Entry) string {
	if e.Snapshot == 0 {
		return e.Dir.PathOf(e.Name)
	}
	return fsx.Under(t.places.Snapshots[e.Snapshot-1].Path, e.Dir.PathOf(e.Name))
}

// snapshotDir is the last directory of a snapshot that a writer looked into.
type snapshotDir struct {
	of       *Dir
	snapshot int
	fd       int
	err      error
}

func (s *snapshotDir) close() {
	if s.fd >= 0 {
		fsx.Close(s.fd)
	}
}

func (w *Writer) openInSnapshot(e Entry) (int, error) {
	s := &w.snapshot
	if s.of != e.Dir || s.snapshot != e.Snapshot {
		s.close()
		*s = snapshotDir{of: e.Dir, snapshot: e.Snapshot}
		s.fd, s.err = w.tree.snapshots[e.Snapshot-1].Open(e.Dir.Path(), unix.O_PATH)
	}
	return s.fd, s.err
}
