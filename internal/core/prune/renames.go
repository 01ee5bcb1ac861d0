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

// FindExtraFiles passes every file among the noted extras, and below them, to keep.
// It holds the directory of each one that is kept, for the caller to release. What is
// protected is passed over, and so is what cannot be read: deleting reports that.
func (p *Pruner) FindExtraFiles(w *dest.Writer, keep func(Extra) bool) {
	for _, noted := range p.extras {
		p.findFiles(w, noted.dir, strings.Split(noted.names, "/"), func(string) bool { return false }, keep)
	}
}

func (p *Pruner) findFiles(w *dest.Writer, d *Dir, names []string, passOver func(name string) bool, keep func(Extra) bool) {
	var subdirs []string
	_ = d.Dest.With(func(int) error {
		for _, name := range names {
			extra := Extra{At: dest.Entry{Dir: d.Dest, Name: name}}
			found, _ := w.Look(extra.At, &extra.Stat)
			switch {
			case p.log.Stopped():
				return nil
			case !found || passOver(name) || !extra.Stat.IsDir() && !extra.Stat.IsFile() || !p.isUnprotected(d, name, &extra.Stat):
			case extra.Stat.IsDir():
				subdirs = append(subdirs, name)
			case !d.Dest.IsTorn(name) && keep(extra):
				d.Dest.Hold()
			}
		}
		return nil
	})
	for _, name := range subdirs {
		opened, err := d.Dest.OpenDir(name)
		if err != nil {
			continue
		}
		below, names := p.Enter(d, opened), w.ListNames(opened)
		opened.EndUse()
		p.findFiles(w, below, names, passOver, keep)
		opened.Release()
	}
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
