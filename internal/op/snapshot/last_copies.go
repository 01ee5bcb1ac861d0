package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"ringsync/internal/content/index"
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
	for _, s := range slices.Clone(needed) {
		if !p.store.isDamaged(s) {
			continue
		}
		if i := slices.IndexFunc(p.earlier, func(old Snapshot) bool { return old.Time.Before(s.Time) && !p.store.isDamaged(old) }); i >= 0 {
			needed = append(needed, p.earlier[i])
		}
	}
	return append(needed, p.fillers...)
}

// findFillers is for a latest that this run has not made. Files may have been moved out of it, or the directory copied only in part.
func (p *pruner) findFillers() {
	lost, err := p.lostFrom(p.latest)
	if err != nil && p.catalog.records[p.latest.id()].Indexed {
		p.fillers = p.earlier[:min(len(p.earlier), 1)]
	}
	c := cursor{root: p.store.dir}
	defer c.close()
	for _, old := range p.earlier {
		before := len(lost)
		if lost = slices.DeleteFunc(lost, func(e index.Entry) bool { return p.ctx.Err() != nil || c.has(old, &e) }); len(lost) < before {
			p.fillers = append(slices.Clip(p.fillers), old)
		}
	}
}

// lostFrom returns the entries that a snapshot's index has and its tree lacks. A directory stands for all below it.
func (p *pruner) lostFrom(s Snapshot) (lost []index.Entry, err error) {
	file, err := openIndex(p.store.dir, s.id())
	if err != nil {
		return nil, err
	}
	defer file.close()
	c := cursor{root: p.store.dir}
	defer c.close()
	for e, err := range file.Below(".") {
		if err = cmp.Or(err, p.ctx.Err()); err != nil {
			return lost, err
		}
		isCovered := len(lost) > 0 && index.IsAtOrBelow(e.Path, lost[len(lost)-1].Path)
		if !isCovered && isPlain(e.Path) && !c.has(s, e) {
			lost = append(lost, *e)
		}
	}
	return lost, nil
}

// has goes by type and size. Only a check reads the content.
func (c *cursor) has(in Snapshot, e *index.Entry) bool {
	_, st, err := c.look(in.pathOf(e.Path))
	return err == nil && st.Type() == e.Type && (!st.IsFile() || st.Size == e.Size)
}

// findLastCopies judges the failed snapshot that has just been made. unread is the paths that the source could not give.
func (p *pruner) findLastCopies(env *job.Env, unread []string) {
	src, done, err := openSource(env)
	if err != nil {
		return // so that all the keepers stay
	}
	defer done()
	staying, uncopied := []Snapshot{p.latest}, p.uncopied(unread, src)
	var needs []string
	for _, old := range p.keepers(p.earlier) {
		if p.claimInodes(old, uncopied) || p.hasLastCopy(old, staying, src) {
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
