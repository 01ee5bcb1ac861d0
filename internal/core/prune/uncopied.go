package prune

import (
	"sync"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// uncopied remembers what failed to arrive. It may only have been renamed in the
// source, and then what looks extra in the destination is its one good copy.
type uncopied struct {
	mu      sync.Mutex
	sizes   map[int64]bool // of the files that failed
	unknown string         // a new entry that could not even be examined
}

// NoteUncopied records a source entry that did not reach the destination.
func (p *Pruner) NoteUncopied(st *meta.Stat) {
	u := &p.uncopied
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sizes == nil {
		u.sizes = map[int64]bool{}
	}
	u.sizes[st.Size] = u.sizes[st.Size] || st.IsFile()
}

// NoteUnknown records a source path that could hold anything, and has no copy.
func (p *Pruner) NoteUnknown(spelled string) {
	p.uncopied.mu.Lock()
	defer p.uncopied.mu.Unlock()
	p.uncopied.unknown = spelled
}

// NoteUnread records that some of the source could not be read, or its copy not written.
func (p *Pruner) NoteUnread() { p.sourceUnread.Store(true) }

func (u *uncopied) mayBeCopyOf(st *meta.Stat) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.unknown != "" || u.sizes[st.Size]
}

func (p *Pruner) reportSpared() {
	p.log.Count(func(s *event.Summary) { s.Spared++ })
	p.uncopied.mu.Lock()
	defer p.uncopied.mu.Unlock()
	if path := p.uncopied.unknown; path != "" {
		p.log.WarnOnce(problem.At(problem.AllSpared, path))
	} else {
		p.log.WarnOnce(&problem.Problem{Code: problem.SomeSpared})
	}
}
