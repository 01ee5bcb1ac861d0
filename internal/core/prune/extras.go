package prune

import (
	"slices"
	"strings"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// extras is some entries of one directory that the source lacks.
type extras struct {
	dir   *Dir
	names string // joined by slashes, which is compact and cannot be part of a name
}

// WantsExtras reports whether anything in the directory could be deleted. If so,
// it reads the directory's rules now, before the run replaces the files that hold them.
func (p *Pruner) WantsExtras(d *Dir) bool {
	if d.zone != plan.Ordinary || d.Dest.State() != dest.Existing {
		return false
	}
	if p.protection.Rules != nil && p.policy.Delete.When != plan.AfterByNewRules {
		p.rulesIn(d)
	}
	return true
}

// NoteExtras holds the directory, and keeps the names for DeleteExtras.
func (p *Pruner) NoteExtras(d *Dir, names []string) {
	const perItem = 1024 // so that workers can share a large directory
	if len(names) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for some := range slices.Chunk(names, perItem) {
		d.Dest.Hold()
		p.extras = append(p.extras, extras{d, strings.Join(some, "/")})
	}
}

// HasExtras is asked once the source has been listed.
func (p *Pruner) HasExtras() bool { return len(p.extras) > 0 }

// MayDelete reports whether the source was read well enough to delete by it.
func (p *Pruner) MayDelete() bool {
	if d := &p.policy.Delete; d.NotAfterErrors && (d.AfterError || p.sourceUnread.Load()) {
		p.log.Warn(&problem.Problem{Code: problem.DeletionSkipped})
		return false
	}
	return true
}

// DeleteExtras is one worker's part in deleting all that was noted. Without
// really, it only releases the directories.
func (p *Pruner) DeleteExtras(w *dest.Writer, really bool) {
	defer p.log.Meter().Enter(event.Deleting)()
	really = really && p.isAllowed(w)
	for noted, ok := p.takeExtras(); ok; noted, ok = p.takeExtras() {
		if really && !p.isAliased(noted.dir) {
			p.removeAll(w, noted.dir, strings.Split(noted.names, "/"), !p.policy.Delete.When.IsAfter())
		}
		noted.dir.Dest.Release()
	}
}

func (p *Pruner) takeExtras() (next extras, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.extras) == 0 {
		return next, false
	}
	next, p.extras[0], p.extras = p.extras[0], extras{}, p.extras[1:]
	return next, true
}
