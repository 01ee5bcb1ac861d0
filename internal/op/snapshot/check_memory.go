package snapshot

import (
	"slices"
	"time"

	"ringsync/internal/content/index"
	"ringsync/internal/model/text"
)

// This file is how a check stores what it has found, and uses what earlier ones have.

// recall compares the snapshots that have no index with what earlier checks have kept of it.
func (c *check) recall() {
	if len(c.unindexed) == 0 {
		return
	}
	earlier := readFindings(c.store.dir)
	for _, f := range c.faults { // from the part of a damaged index that could be read
		delete(earlier, findingKey{f.in.id(), f.want.Path})
	}
	byID := map[string][]index.Entry{}
	for key, e := range earlier {
		if index.IsAtOrBelow(e.Path, c.scope.top) {
			byID[key.id] = append(byID[key.id], e)
		}
	}
	for _, s := range c.unindexed {
		crew := c.startCrew(s, func(w *worker, want *index.Entry) { w.compare(want) })
		for _, e := range byID[s.id()] {
			crew.add(e)
		}
		crew.wait()
	}
}

func (c *check) sawAllOf(s Snapshot) bool {
	return c.finished[s] && !c.incomplete[s] && c.scope.top == "."
}

// remember stores what was found, even by a check that was stopped. It only warns, since the disk may be read-only.
func (c *check) remember() {
	if c.req.Write.DryRun {
		if len(c.faults) > 0 {
			c.warn("this check may only read, so the next snapshot does not know of what it found")
		}
		return
	}
	found, faulty, rotten := findings{}, map[Snapshot]bool{}, map[Snapshot]bool{}
	if slices.ContainsFunc(c.catalog.snapshots, func(s Snapshot) bool { return !c.sawAllOf(s) }) { // what was not read may still share old damage
		found = readFindings(c.store.dir)
	}
	for _, f := range c.faults {
		if faulty[f.in] = faulty[f.in] || !f.mended; !f.mended && f.isOfEntry() {
			found[findingKey{f.in.id(), f.want.Path}], rotten[f.in] = f.want, true
		}
	}
	err := c.store.writeFindings(found)
	now := time.Now().Truncate(time.Second)
	for _, s := range c.catalog.snapshots {
		before := c.store.lastCheck(s)
		last := before
		if last.Damaged = last.Damaged || faulty[s]; c.sawAllOf(s) {
			last.Time, last.Damaged = now, faulty[s]
		}
		if last != before && err == nil {
			err = writeJSON(c.store, s.id()+checkSuffix, last)
		}
	}
	for _, s := range c.catalog.snapshots {
		if c.sawAllOf(s) && (err == nil || !rotten[s]) {
			c.store.markUnlisted(s, false) // if the mark stays, runs only read more
		}
	}
	switch {
	case err == nil:
	case len(rotten) > 0 && c.markAll(rotten):
		c.warn("the damage could not be listed, so the next snapshot reads each file before it links to it: " + text.Error(err))
	default:
		c.warn("the result is not stored, so neither --list nor the next snapshot knows of it: " + text.Error(err))
	}
}

// markAll also marks the snapshots that were being made during the check, since they may have linked to the damage.
func (c *check) markAll(rotten map[Snapshot]bool) bool {
	now, err := c.store.readCatalog()
	isDone, wasFinished := err == nil, map[string]bool{}
	for _, s := range c.catalog.snapshots {
		wasFinished[s.id()] = s.isFinished()
		isDone = (!rotten[s] || c.store.markUnlisted(s, true) || !c.isThere(s)) && isDone
	}
	for _, s := range now.snapshots {
		isDone = (wasFinished[s.id()] || s.State == Removing || c.store.markUnlisted(s, true)) && isDone
	}
	return isDone
}
