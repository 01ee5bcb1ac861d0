package snapshot

import (
	"errors"
	"io/fs"
	"time"

	"ringsync/internal/content/index"
	"ringsync/internal/sys/fsx"
)

// Line is one thing that a command has found. One field is set.
type Line struct {
	Listed  *Listed
	Version *Version
	Fault   *Fault
	// Recorded has got its first index, or a new one.
	Recorded *Snapshot
}

// Listed describes a snapshot.
type Listed struct {
	Snapshot
	IsLatest, IsHeld bool
	// Totals is nil without an index. IndexLost says that it had one.
	Totals    *index.Totals
	IndexLost bool
	// Checked is zero if no check has covered all of it.
	Checked time.Time
	Damaged bool
}

// List describes the snapshots from the oldest on. It changes nothing, and opens no tree.
func List(path, within string, tell func(Line)) error {
	s, err := openStore(path, within)
	if err != nil {
		return err
	}
	defer s.close()
	c, err := s.readCatalog()
	if err != nil {
		return err
	}
	for _, snapshot := range c.snapshots {
		r, last := c.records[snapshot.id()], s.lastCheck(snapshot)
		l := Listed{Snapshot: snapshot, IsLatest: snapshot.Name() == c.latest, IsHeld: r.Held != nil, Checked: last.Time, Damaged: last.Damaged || hasUnlistedDamage(s.dir, snapshot)}
		switch totals, err := s.totals(snapshot); {
		case !snapshot.isFinished():
		case err == nil:
			l.Totals = &totals
		default:
			l.IndexLost = errors.Is(err, index.ErrDamaged) || errors.Is(err, fs.ErrNotExist) && (r.Indexed || last.Indexed)
		}
		tell(Line{Listed: &l})
	}
	return nil
}

func (s *store) totals(of Snapshot) (index.Totals, error) {
	fd, _, err := fsx.OpenContent(s.control, of.id()+indexSuffix, false)
	if err != nil {
		return index.Totals{}, err
	}
	defer fsx.Close(fd)
	return index.ReadTotals(fsx.File(fd), of.id())
}

// find returns nil if the path has no entry, or the snapshot no index that can be read.
func (s *store) find(in Snapshot, path string) *index.Entry {
	file, err := openIndex(s.dir, in.id())
	if err != nil {
		return nil
	}
	defer file.close()
	entry, _ := file.Find(path)
	return entry
}
