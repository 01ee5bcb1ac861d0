// Package diff turns the actions of a dry run into the differences between two trees. It does no I/O.
package diff

import (
	"maps"
	"path"
	"slices"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// Kind is how an entry differs. The words are promised to programs.
type Kind string

// The kinds.
const (
	New      Kind = "new"
	Changed  Kind = "changed"
	Newer    Kind = "newer" // changed, and the copy has the later time
	Extra    Kind = "extra"
	Metadata Kind = "metadata"
	// Unchanged is for an entry that is as a reference has it.
	Unchanged Kind = "unchanged"
)

// Reason returns why a run that explains itself takes an action, and for Metadata, what differs.
// The kind is empty for an action that only accompanies another.
func Reason(a *event.Action) (Kind, meta.Aspects) {
	switch c := &a.Change; {
	case !a.Verb.Changes(), a.Verb == event.Backup:
		return "", 0
	case a.Verb == event.Delete:
		return Extra, 0
	case c.Basis == plan.NoCopy && c.OldType == 0:
		return New, 0
	case c.OldIsNewer:
		return Newer, 0
	case c.Basis == plan.NoCopy, c.Content:
		return Changed, 0
	case c.Aspects != 0, a.Verb == event.Repair:
		return Metadata, c.Aspects
	case c.Basis == plan.InReference:
		return Unchanged, 0
	case a.Verb == event.Link, a.Verb == event.Copy: // it has the right content in the wrong inode
		return Metadata, meta.HardLinks
	}
	return Changed, 0
}

// Side is what one of the trees has at a path. For a directory, it counts all the regular files below.
type Side struct {
	Type         meta.Type // 0 for nothing
	Files, Bytes int64
}

func sideOf(kind meta.Type, size int64) Side {
	if kind == meta.File {
		return Side{kind, 1, size}
	}
	return Side{Type: kind}
}

func (s *Side) add(other Side) { s.Files, s.Bytes = s.Files+other.Files, s.Bytes+other.Bytes }

// Difference is one entry, or a directory that only one of the trees has.
type Difference struct {
	Kind    Kind
	Path    string
	A, B    Side
	Aspects meta.Aspects
	// OtherTime says that the mtimes differ.
	OtherTime bool
	// MtimeA and MtimeB are set if B is Newer.
	MtimeA, MtimeB meta.Time
	// Conflict says that a sync would leave it.
	Conflict bool
}

// Collector gathers actions, in the order in which a run reports them. Its
// memory grows with the differences, and not with what lies below one.
type Collector struct {
	found     []*Difference
	newDirs   map[string]*Difference   // by the path of each new directory, the topmost that holds it
	extras    map[string][]*Difference // by their directory, which may turn out to be an extra too
	totals    Totals
	conflicts map[string]bool
	// largestOld is the most room that a replaced file and its replacement both take.
	largestOld int64
}

// Totals counts the differences, and what a sync would write.
type Totals struct {
	New, Changed, Newer, Extra, Metadata int64
	Files, Bytes                         int64
	// Needed is about how much free room the sync takes. It does not know of holes, and counts on no deletion.
	Needed int64
}

// NewCollector returns an empty one.
func NewCollector() *Collector {
	return &Collector{newDirs: map[string]*Difference{}, extras: map[string][]*Difference{}, conflicts: map[string]bool{}}
}

// Add takes one action. A new directory comes before its entries, and an extra one after them.
func (c *Collector) Add(a event.Action) {
	if a.Verb == event.Conflict { // the change that it would stop follows
		c.conflicts[a.Path] = true
	}
	kind, aspects := Reason(&a)
	if kind == "" {
		return
	}
	if !c.conflicts[a.Path] {
		c.countWrite(&a)
	}
	d := &Difference{Kind: kind, Path: a.Path, B: sideOf(a.Change.OldType, a.Change.OldSize), Aspects: aspects, OtherTime: a.Change.Aspects&meta.Mtime != 0}
	if d.Conflict = c.conflicts[a.Path]; kind == Newer {
		d.MtimeA, d.MtimeB = a.Source.Mtime, a.Change.NewerMtime
	}
	if d.B.Type == meta.Directory && kind != Metadata {
		for _, below := range c.extras[a.Path] {
			d.B.add(below.B)
		}
		delete(c.extras, a.Path)
	}
	parent := path.Dir(a.Path)
	if kind == Extra {
		c.extras[parent] = append(c.extras[parent], d)
		return
	}
	d.A = sideOf(a.Type, a.Size)
	if top := c.newDirs[parent]; top != nil {
		top.A.add(d.A)
		d = top
	} else {
		c.found = append(c.found, d)
	}
	if a.Verb == event.Mkdir {
		c.newDirs[a.Path] = d
	}
}

func (c *Collector) countWrite(a *event.Action) {
	const block = 4 << 10
	inBlocks := func(size int64) int64 { return (size + block - 1) / block * block }
	switch t := &c.totals; a.Verb {
	case event.Mkdir:
		t.Needed += block
	case event.Copy:
		t.Files, t.Bytes = t.Files+1, t.Bytes+a.Size
		t.Needed += inBlocks(max(a.Size-a.Change.OldSize, 0))
		c.largestOld = max(c.largestOld, min(a.Size, a.Change.OldSize))
	}
}

// Result returns the differences in the order of their paths.
func (c *Collector) Result() ([]*Difference, Totals) {
	all := slices.Concat(append(slices.Collect(maps.Values(c.extras)), c.found)...)
	// A directory's time changes with its entries, and says nothing more than their lines do.
	explained := map[string]bool{}
	for _, d := range all {
		if d.Kind != Metadata || d.A.Type != meta.Directory {
			explained[path.Dir(d.Path)] = true
		}
	}
	all = slices.DeleteFunc(all, func(d *Difference) bool { return d.Kind == Metadata && d.Aspects == meta.Mtime && explained[d.Path] })
	slices.SortFunc(all, func(a, b *Difference) int { return comparePaths(a.Path, b.Path) })

	totals := c.totals
	totals.Needed += c.largestOld
	counts := map[Kind]int64{}
	for _, d := range all {
		counts[d.Kind]++
	}
	totals.New, totals.Changed, totals.Newer, totals.Extra, totals.Metadata = counts[New], counts[Changed], counts[Newer], counts[Extra], counts[Metadata]
	return all, totals
}

// comparePaths puts each directory just before what it holds.
func comparePaths(a, b string) int {
	rank := func(p string, i int) int {
		switch {
		case p == "." || i == len(p):
			return -2
		case p[i] == '/':
			return -1
		}
		return int(p[i])
	}
	i := 0
	for a != "." && b != "." && i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return rank(a, i) - rank(b, i)
}
