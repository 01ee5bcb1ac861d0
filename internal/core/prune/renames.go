package prune

import (
	"path"
	"strings"
	"sync"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// Extra is a file that the source lacks, and may have under another name.
type Extra struct {
	At   dest.Entry
	Stat meta.Stat
}

// FindExtraFiles passes the files among the noted extras, and below them, to keep, for as long as the
// budget lasts. It holds the directory of each one that is kept, for the caller to release.
func (p *Pruner) FindExtraFiles(w *dest.Writer, budget plan.SearchBudget, keep func(Extra) bool) {
	(&search{pruner: p, writer: w, budget: budget, passOver: func(string) bool { return false }, keep: keep}).run()
}

// search goes level by level, so that one deep archive cannot use up the budget before its
// neighbours are seen. What is protected is passed over, and so is what cannot be read: deleting reports that.
type search struct {
	pruner   *Pruner
	writer   *dest.Writer
	budget   plan.SearchBudget
	passOver func(name string) bool
	keep     func(Extra) bool
	subdirs  []subdir // each holds its parent
}

type subdir struct {
	parent *Dir
	name   string
	size   int64
}

func (s *search) run() {
	for _, noted := range s.pruner.extras {
		s.lookAt(noted.dir, strings.Split(noted.names, "/"))
	}
	for ; len(s.subdirs) > 0; s.subdirs = s.subdirs[1:] {
		next := s.subdirs[0]
		if !s.pruner.log.Stopped() && s.budget.List(next.size) {
			s.enter(next)
		}
		next.parent.Dest.Release()
	}
}

func (s *search) enter(sub subdir) {
	opened, err := sub.parent.Dest.OpenDir(sub.name)
	if err != nil {
		return
	}
	s.lookAt(s.pruner.Enter(sub.parent, opened), s.writer.ListNames(opened))
	opened.EndUse()
	opened.Release()
}

func (s *search) lookAt(d *Dir, names []string) {
	p := s.pruner
	_ = d.Dest.With(func(int) error {
		for _, name := range names {
			if p.log.Stopped() || !s.budget.Look() {
				break
			}
			extra := Extra{At: dest.Entry{Dir: d.Dest, Name: name}}
			switch found, _ := s.writer.Look(extra.At, &extra.Stat); {
			case !found || s.passOver(name) || !extra.Stat.IsDir() && !extra.Stat.IsFile() || !p.isUnprotected(d, name, &extra.Stat):
			case extra.Stat.IsDir():
				d.Dest.Hold()
				s.subdirs = append(s.subdirs, subdir{d, name, extra.Stat.Size})
			case !d.Dest.IsTorn(name) && s.keep(extra):
				d.Dest.Hold()
			}
		}
		return nil
	})
}

func (p *Pruner) isUnprotected(d *Dir, name string, st *meta.Stat) bool {
	if max(d.zone, p.zoneOf(d.Dest, name)) != plan.Ordinary || p.isRulesFile(name) || p.protection.Pointers.Reach(d.Dest, name) || p.isExcluded(d, name, st.IsDir()) {
		return false
	}
	mounted, err := d.Dest.IsMountPoint(name)
	return !mounted && err == nil && !d.Dest.IsLostAndFound(name)
}

// renamed is what is left of the old places of files that have new ones. Removing it
// is part of the rename, and counts as no deletion.
type renamed struct {
	mu    sync.Mutex
	names map[meta.ID]int // how many of an inode's names are accounted for
	dirs  map[string]bool
}

// NoteRenamed records that an extra's content has new names. stays says that the extra is still there.
func (p *Pruner) NoteRenamed(extra *Extra, names int, stays bool) {
	m := &p.renamed
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names == nil {
		m.names, m.dirs = map[meta.ID]int{}, map[string]bool{}
	}
	p.census.mu.Lock()
	p.count(extra.At.Dir, func(c *Census) { c.Renamed++ })
	p.census.mu.Unlock()
	if stays {
		m.names[extra.Stat.ID] += names
	}
	for dir := extra.At.Dir.Path(); !m.dirs[dir]; dir = path.Dir(dir) {
		m.dirs[dir] = true
	}
}

func (m *renamed) takeName(id meta.ID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names[id] == 0 {
		return false
	}
	m.names[id]--
	return true
}

func (m *renamed) isEmptied(d *dest.Dir) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.dirs) > 0 && m.dirs[d.Path()]
}

func (p *Pruner) finishRename(d *dest.Dir, name string, remove func() error) (gone bool) {
	err := remove()
	if err != nil {
		d.Fail("delete", name, err)
	}
	return err == nil
}
