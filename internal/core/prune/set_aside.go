package prune

import (
	"ringsync/internal/core/dest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// A directory in the way may hold the only copy of a file that has moved. So it changes
// places with the new entry, and is deleted only once that is on the disk.

// setAside is a directory that had name, and lies under a temporary one.
type setAside struct {
	parent     *Dir
	name, temp string
}

// MayAllGo reports a directory with nothing in it that must stay, and so keep its path.
func (p *Pruner) MayAllGo(w *dest.Writer, parent *Dir, name string) bool {
	opened, err := parent.Dest.OpenDir(name)
	if err != nil {
		return false
	}
	defer opened.Release()
	d, may := p.Enter(parent, opened), true
	var subdirs []string
	for _, name := range w.ListNames(opened) {
		var st meta.Stat
		found, _ := w.Look(dest.Entry{Dir: opened, Name: name}, &st)
		may = may && found && p.Check(d, name, &st, plan.Extra) == nil && !p.protection.Pointers.Reach(d.Dest, name) && p.conflictOf(w, d, name, &st) == problem.None
		if st.IsDir() {
			subdirs = append(subdirs, name)
		}
	}
	opened.EndUse()
	for _, name := range subdirs {
		may = may && p.MayAllGo(w, d, name)
	}
	return may
}

// NoteSetAside holds the parent until RemoveSetAside.
func (p *Pruner) NoteSetAside(parent *Dir, name, temp string) {
	parent.Dest.Hold()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setAside = append(p.setAside, setAside{parent, name, temp})
}

// RemoveSetAside comes between phases. What it leaves is an extra to the next run.
func (p *Pruner) RemoveSetAside() {
	if len(p.setAside) == 0 {
		return
	}
	p.tree.FlushAll()
	w := p.tree.NewWriter()
	defer w.Close()
	for _, dir := range p.setAside {
		opened, err := dir.parent.Dest.OpenSetAside(dir.name, dir.temp)
		if err == nil {
			err = p.removeOpened(w, dir.parent, opened)
		}
		if err != nil && !p.log.Stopped() {
			dir.parent.Dest.Fail("delete", dir.temp, err)
		}
		dir.parent.Dest.Release()
	}
	p.setAside = nil
}
