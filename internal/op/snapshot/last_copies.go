package snapshot

import (
	"errors"
	"io/fs"
	"slices"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
)

// keepers returns those of the snapshots, given from the newest on, that between them have a
// copy of each file which the source had at the time of the first, and which was ever copied.
func (p *pruner) keepers(snapshots []Snapshot) (found []Snapshot) {
	for i, s := range snapshots {
		found = append(found, s)
		if r := p.catalog.records[s.id()]; s.State == Clean || r.Judged {
			return append(found, slices.DeleteFunc(slices.Clone(snapshots[i+1:]), func(old Snapshot) bool { return !slices.Contains(r.Needs, old.id()) })...)
		}
	}
	return found
}

// needed returns the keepers. If one is known to be damaged, it adds the newest before it that is not.
func (p *pruner) needed() []Snapshot {
	needed := p.keepers(append([]Snapshot{p.latest}, p.earlier...))
	isDamaged := func(s Snapshot) bool { return p.store.lastCheck(s).Damaged }
	for _, s := range slices.Clone(needed) {
		if !isDamaged(s) {
			continue
		}
		if i := slices.IndexFunc(p.earlier, func(old Snapshot) bool { return old.Time.Before(s.Time) && !isDamaged(old) }); i >= 0 {
			needed = append(needed, p.earlier[i])
		}
	}
	return needed
}

// findLastCopies judges the failed snapshot that has just been made.
func (p *pruner) findLastCopies(env *job.Env) {
	src, done, err := openSource(env)
	if err != nil {
		return // so that all the keepers stay
	}
	defer done()
	staying := []Snapshot{p.latest}
	var needs []string
	for _, old := range p.keepers(p.earlier) {
		if p.hasLastCopy(old, staying, src) {
			staying, needs = append(staying, old), append(needs, old.id())
		}
	}
	p.change(p.latest, func(r *retained) { r.Judged, r.Needs = true, needs })
}

// hasLastCopy looks for a file that none of the newer snapshots has, and that is not known to have left the source. In doubt, there is one.
func (p *pruner) hasLastCopy(old Snapshot, newer []Snapshot, src source.Source) (found bool) {
	cursors := make([]cursor, len(newer))
	for i := range cursors {
		cursors[i].root = p.store.dir
		defer cursors[i].close()
	}
	err := eachBelow(p.ctx, p.store.dir, old, ".", func(path string, isDir bool) bool {
		if found {
			return false
		}
		for i, s := range newer {
			if _, _, err := cursors[i].look(s.pathOf(path)); err == nil {
				return true
			}
		}
		_, err := src.Look(path)
		isGone := errors.Is(err, fs.ErrNotExist)
		found = !isGone && !isDir
		return !isGone
	})
	return found || err != nil
}
