package snapshot

import (
	"errors"
	"slices"

	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

var (
	errOnlyReads     = errors.New("this check may only read")
	errDamageUnknown = errors.New("an earlier check found damage that it could not list, and without the index it cannot be found again")
)

// recordAll reads the snapshots that have no index to go by, and gives one to each that never had one.
// It comes after the others, whose indexes may know what a shared file should hold.
func (c *check) recordAll(replaceLost bool) {
	counted := newInodeTable()
	defer counted.close()
	for _, s := range slices.Backward(c.unindexed) { // from the oldest on
		if c.ctx.Err() != nil {
			return
		}
		lost := c.indexFault(s)
		if c.scope.top != "." || lost != nil && !replaceLost {
			c.readTree(s, counted, func(index.Entry) {})
			if lost == nil {
				c.warnUnproven(s, "check all of it to give it one")
			}
		} else if err := c.record(s, counted); err != nil {
			c.warnUnproven(s, "none was stored: "+text.Error(err))
		} else if lost != nil && !c.incomplete[s] && c.ctx.Err() == nil {
			lost.mended = true
		}
		if lost != nil && hasUnlistedDamage(c.store.dir, s) && len(c.faultsIn(s)) == 0 {
			c.log.Fail(c.store.failure("check", s.Name(), errDamageUnknown))
		}
		c.finish(s)
	}
}

// faultsIn returns the damaged and missing entries of a snapshot, by path.
func (c *check) faultsIn(s Snapshot) map[string]*fault {
	byPath := map[string]*fault{}
	for _, f := range c.faults {
		if f.in == s && f.isOfEntry() {
			byPath[f.want.Path] = f
		}
	}
	return byPath
}

func (c *check) warnUnproven(s Snapshot, more string) {
	c.warn(text.Quote(fsx.Under(c.store.path, s.Name())) + " has no index, so its files were read and not proved; " + more)
}

// record returns why it could store no index, unless that has been reported.
func (c *check) record(s Snapshot, counted *inodeTable) (err error) {
	var d *draft
	if err = errOnlyReads; !c.req.Write.DryRun {
		d, err = c.store.newDraft()
	}
	if err != nil {
		c.readTree(s, counted, func(index.Entry) {})
		return err
	}
	defer d.close()
	known := c.faultsIn(s)
	add := func(e index.Entry) {
		if f := known[e.Path]; f != nil {
			e.Type, e.Sum, e.Size, e.Mtime = f.want.Type, f.want.Sum, f.want.Size, f.want.Mtime
		}
		d.Add(e)
	}
	if c.readTree(s, counted, add); c.incomplete[s] || c.ctx.Err() != nil || !c.isThere(s) {
		return nil
	}
	for _, f := range known {
		if f.kind == Missing {
			d.Add(f.want)
		}
	}
	if err := c.store.publishIndex(d, s.id()); err != nil {
		return err
	}
	c.tell(Line{Recorded: &s})
	last := c.store.lastCheck(s)
	last.Indexed = true
	_ = writeJSON(c.store, s.id()+checkSuffix, last) // remember reports a disk that takes no writes
	return nil
}

// inheritance returns a test for the files that a snapshot shares with the one before it.
func (c *check) inheritance(s Snapshot) func(path string, st *meta.Stat) bool {
	for _, before := range slices.Backward(c.catalog.snapshots) {
		if before.isFinished() && before.Time.Before(s.Time) {
			return func(path string, st *meta.Stat) bool {
				if st.Links == 1 {
					return false
				}
				old, err := lookAt(c.store.dir, before.pathOf(path))
				return err == nil && old.ID == st.ID
			}
		}
	}
	return func(string, *meta.Stat) bool { return false }
}

// readTree gives add an entry for each name, from any goroutine. counted has the inodes that earlier snapshots have added.
func (c *check) readTree(s Snapshot, counted *inodeTable, add func(index.Entry)) {
	isInherited := c.inheritance(s)
	crew := c.startCrew(s, func(w *worker, e *index.Entry) {
		ref, st, err := w.cursor.look(s.pathOf(e.Path))
		if e.Type = st.Type(); err == nil {
			e.Sum, err = w.hash(ref, &st, true)
		}
		if st.IsFile() {
			e.Size, e.Mtime, e.Unproven = st.Size, st.Mtime, true
			_, _ = counted.once(st.ID, func() (index.Sum, error) { e.Added = !isInherited(e.Path, &st); return e.Sum, nil })
		}
		if known, isRotten := c.shouldHold(st.ID); isRotten {
			e.Sum, e.Size, e.Mtime = known.Sum, known.Size, known.Mtime
			c.note(&fault{kind: Damaged, in: s, want: *e, inode: st.ID, cause: err})
		} else if err != nil {
			c.fail(s, "read", s.pathOf(e.Path), err)
		}
		add(*e)
	})
	defer crew.wait()
	if top := c.scope.top; top != "." {
		crew.add(index.Entry{Path: top})
	}
	sizes := cursor{root: c.store.dir}
	defer sizes.close()
	c.walk(s, func(path string, _ bool) bool {
		e := index.Entry{Path: path}
		if _, st, _ := sizes.look(s.pathOf(path)); st.Type() == meta.File { // so that large files go to different workers
			e.Size = st.Size
		}
		crew.add(e)
		return true
	})
}
