package snapshot

import (
	"slices"
	"time"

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

// peak is the most files that the source has had lately, and when.
type peak struct {
	Files int64     `json:"files"`
	Time  time.Time `json:"time"`
}

// isLately bounds how slow a loss can be and still be noticed.
func (p *pruner) isLately(t time.Time) bool { return p.latest.Time.Sub(t) < 14*24*time.Hour }

// recent returns the last few snapshots and all that were made lately, as far back as the last
// release. One alone would miss a loss that a run saw half done. Those without an index cost a walk each.
func (p *pruner) recent() []Snapshot {
	const few = 3
	if p.catalog.records[p.latest.id()].Released {
		return nil
	}
	for i, s := range p.earlier {
		switch r := p.catalog.records[s.id()]; {
		case i >= few && (!r.Indexed || !p.isLately(s.Time)):
			return p.earlier[:i]
		case r.Released:
			return p.earlier[:i+1]
		}
	}
	return p.earlier
}

func isMostLost(had, left int64) bool {
	return plan.Toll{Lost: had - left, Kept: left}.IsMost(plan.Past{IsStranger: true})
}

// lastFull takes counts of files, from the newest on, and returns the position of the newest that is near the highest.
func lastFull(counts []int64) int {
	most := slices.Max(counts)
	return slices.IndexFunc(counts, func(n int64) bool { return n >= most-most/10 })
}

// holdIfMostIsLost returns what it has measured against.
func (p *pruner) holdIfMostIsLost(files int64) (highest peak) {
	recent := p.recent()
	if len(recent) == 0 {
		return highest
	}
	var counts []int64
	for _, s := range recent {
		count := p.countFiles(s)
		if counts = append(counts, count); count > highest.Files {
			highest = peak{count, s.Time}
		}
		if r := p.catalog.records[s.id()]; !r.Released && r.Peak.Files > highest.Files && p.isLately(r.Peak.Time) {
			highest = r.Peak
		}
	}
	if i := lastFull(counts); isMostLost(highest.Files, files) && counts[i] > files {
		had := counts[i]
		if !isMostLost(had, files) { // the fuller ones are gone
			had = highest.Files
		}
		p.changeHold(recent[i], func(h *hold) {
			if had > h.Had {
				h.Had, h.Left = had, files
			}
		})
	}
	return highest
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
