package snapshot

import (
	"cmp"
	"iter"
	"slices"

	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
)

// Kind is what is wrong. The values are promised to programs.
type Kind string

// The kinds.
const (
	Damaged      Kind = "damaged"
	Missing      Kind = "missing"
	Added        Kind = "added"
	IndexDamaged Kind = "index-damaged"
	IndexMissing Kind = "index-missing"
)

// Fault is one thing that is wrong, with the snapshots that share it under that path.
type Fault struct {
	Kind   Kind
	Path   string // empty for an index
	In     []Snapshot
	Mended bool
	// Detail is the error of reading it, or why it was not mended.
	Detail string
}

// fault is what is wrong with one name in one snapshot.
type fault struct {
	kind Kind
	in   Snapshot
	want index.Entry
	// inode is set for a regular file that has other content.
	inode  meta.ID
	cause  error
	mended bool
}

// isOfEntry reports whether want is as an index had it.
func (f *fault) isOfEntry() bool { return f.kind == Damaged || f.kind == Missing }

func (f *fault) path() string { return f.in.pathOf(f.want.Path) }

type place struct {
	in   Snapshot
	path string
}

func (c *check) note(f *fault) {
	if c.ctx.Err() != nil || !c.isThere(f.in) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.faults = append(c.faults, f); f.inode != (meta.ID{}) {
		c.rotten[f.inode] = f
	}
}

// shouldHold returns the entry of an inode that has been found damaged.
func (c *check) shouldHold(id meta.ID) (index.Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.rotten[id]; f != nil {
		return f.want, true
	}
	return index.Entry{}, false
}

func (c *check) unreadable(id meta.ID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.rotten[id]; f != nil {
		return f.cause
	}
	return nil
}

func (c *check) indexFault(s Snapshot) *fault {
	if i := slices.IndexFunc(c.faults, func(f *fault) bool { return f.in == s && f.want.Path == "" }); i >= 0 {
		return c.faults[i]
	}
	return nil
}

// filesWith yields every recorded file whose hash is wanted, from the newest snapshot on. It passes over an index that it cannot read.
func (c *check) filesWith(isWanted func(index.Sum) bool) iter.Seq2[Snapshot, *index.Entry] {
	return func(yield func(Snapshot, *index.Entry) bool) {
		for _, s := range slices.Backward(c.catalog.snapshots) {
			if !s.isFinished() || c.ctx.Err() != nil {
				continue
			}
			file, err := openIndex(c.store.dir, s.id())
			if err != nil {
				continue
			}
			for e, err := range file.Below(".") {
				if err == nil && e.Type == meta.File && isWanted(e.Sum) && isPlain(e.Path) && !yield(s, e) {
					file.close()
					return
				}
			}
			file.close()
		}
	}
}

// findSharers adds the other names of the damaged files, after a check that did not cover all snapshots.
func (c *check) findSharers() {
	if c.scope.name == "" || len(c.rotten) == 0 {
		return
	}
	sums, known := suspects{}, map[place]bool{}
	for _, f := range c.faults {
		sums[f.want.Sum], known[place{f.in, f.want.Path}] = true, true
	}
	consider := func(s Snapshot, e index.Entry) {
		st, err := lookAt(c.store.dir, s.pathOf(e.Path))
		if first := c.rotten[st.ID]; err == nil && first != nil && first.want.Sum == e.Sum && !known[place{s, e.Path}] {
			known[place{s, e.Path}] = true
			c.note(&fault{kind: Damaged, in: s, want: e, inode: st.ID, cause: first.cause})
		}
	}
	found := slices.Clone(c.faults)
	for s, e := range c.filesWith(func(sum index.Sum) bool { return sums[sum] }) {
		consider(s, *e)
	}
	for _, s := range c.catalog.snapshots {
		if _, err := c.store.totals(s); err != nil && s.isFinished() {
			for _, f := range found {
				consider(s, f.want)
			}
		}
	}
}

// report tells of the faults in the order of their paths, with one line for the snapshots that share one.
func (c *check) report() (tally Tally) {
	type shared struct {
		kind         Kind
		path, detail string
		inode        meta.ID
		mended       bool
	}
	slices.SortStableFunc(c.faults, func(a, b *fault) int {
		return cmp.Or(index.Compare(a.want.Path, b.want.Path), a.in.Time.Compare(b.in.Time))
	})
	var lines []*Fault
	byKey := map[shared]*Fault{}
	for _, f := range c.faults {
		key := shared{kind: f.kind, path: f.want.Path, inode: f.inode, mended: f.mended}
		if f.cause != nil && !f.mended {
			key.detail = text.Error(f.cause)
		}
		line := byKey[key]
		if line == nil {
			line = &Fault{Kind: f.kind, Path: key.path, Mended: f.mended, Detail: key.detail}
			byKey[key], lines = line, append(lines, line)
		}
		line.In = slices.Compact(append(line.In, f.in))
	}
	counts := map[Kind]*int64{Damaged: &tally.Damaged, Missing: &tally.Missing, Added: &tally.Added, IndexDamaged: &tally.Indexes, IndexMissing: &tally.Indexes}
	for _, line := range lines {
		if *counts[line.Kind]++; line.Mended {
			tally.Mended++
		}
		c.tell(Line{Fault: line})
	}
	return tally
}
