package snapshot

import (
	"slices"

	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// hold is why a snapshot stays whatever the rules say.
type hold struct {
	// Had and Left count the source's files, if it has lost most of them.
	Had  int64 `json:"had,omitempty"`
	Left int64 `json:"left,omitempty"`
	// Disks is the paths in the source at which one went absent. They are bytes, since they need not be UTF-8.
	Disks [][]byte `json:"disks,omitempty"`
}

// Held is a snapshot that retention holds back. It has either the counts or a Disk, as in hold.
type Held struct {
	Snapshot
	Had, Left int64
	Disk      string
}

func (h *hold) describe(s Snapshot) Held {
	if h.Had == 0 && len(h.Disks) > 0 {
		return Held{Snapshot: s, Disk: string(h.Disks[0])}
	}
	return Held{Snapshot: s, Had: h.Had, Left: h.Left}
}

// recent returns the last few snapshots, as far back as the last release. One alone would miss a loss that a run saw half done.
func (p *pruner) recent() []Snapshot {
	const few = 3
	if p.catalog.records[p.latest.id()].Released {
		return nil
	}
	recent := p.earlier[:min(len(p.earlier), few)]
	if i := slices.IndexFunc(recent, func(s Snapshot) bool { return p.catalog.records[s.id()].Released }); i >= 0 {
		return recent[:i+1]
	}
	return recent
}

// lastFull takes counts of files, from the newest on. If most are lost, it returns the position of the newest that is near the highest.
func lastFull(counts []int64, now int64) (int, bool) {
	if len(counts) == 0 {
		return 0, false
	}
	most := slices.Max(counts)
	isMost := plan.Toll{Lost: most - now, Kept: now}.IsMost(plan.Past{IsStranger: true})
	return slices.IndexFunc(counts, func(n int64) bool { return n >= most-most/10 }), isMost
}

func (p *pruner) holdIfMostIsLost(files int64) {
	recent := p.recent()
	var counts []int64
	for _, s := range recent {
		counts = append(counts, p.countFiles(s))
	}
	if i, isLost := lastFull(counts, files); isLost {
		p.changeHold(recent[i], func(h *hold) { h.Had, h.Left = counts[i], files })
	}
}

func (p *pruner) countFiles(s Snapshot) (files int64) {
	if totals, err := p.store.totals(s); err == nil {
		return totals.Files
	}
	c := cursor{root: p.store.dir}
	defer c.close()
	_ = eachBelow(p.ctx, p.store.dir, s, ".", func(path string, _ bool) bool {
		if _, st, err := c.look(s.pathOf(path)); err == nil && st.IsFile() {
			files++
		}
		return true
	})
	return files
}

// holdForDisks takes the paths at which disks are absent. A disk that is back needs no hold.
func (p *pruner) holdForDisks(absent []string) {
	has := func(s Snapshot, disk string) bool {
		for _, err := range fsx.Names(p.store.dir, s.pathOf(disk), false) {
			return !isAbsent(err)
		}
		return false
	}
	isHeld := map[string]bool{}
	for _, s := range p.earlier {
		p.changeHold(s, func(h *hold) {
			h.Disks = slices.DeleteFunc(slices.Clone(h.Disks), func(disk []byte) bool {
				isHeld[string(disk)] = true
				return !slices.Contains(absent, string(disk)) && has(p.latest, string(disk))
			})
		})
	}
	recent := p.recent()
	for _, disk := range absent {
		if i := slices.IndexFunc(recent, func(s Snapshot) bool { return has(s, disk) }); i >= 0 && !isHeld[disk] {
			p.changeHold(recent[i], func(h *hold) { h.Disks = append(h.Disks, []byte(disk)) })
		}
	}
}

func (p *pruner) changeHold(s Snapshot, edit func(*hold)) {
	var before hold
	if held := p.catalog.records[s.id()].Held; held != nil {
		before = *held
	}
	after := before
	switch edit(&after); {
	case after.Had == before.Had && len(after.Disks) == len(before.Disks):
	case after.Had == 0 && len(after.Disks) == 0:
		p.change(s, func(r *retained) { r.Held = nil })
	default:
		p.change(s, func(r *retained) { r.Held = &after })
	}
}

func (p *pruner) release() {
	p.change(p.latest, func(r *retained) { r.Released = true })
	for _, s := range p.catalog.snapshots {
		p.changeHold(s, func(h *hold) { *h = hold{} })
	}
}
