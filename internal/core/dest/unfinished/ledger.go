// Package unfinished knows what an interrupted run can leave beside a file, for the next run: a
// partial file, which is kept for resuming, and a note that the file itself is torn.
// Both are stored formats, and testdata holds their first version.
package unfinished

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"ringsync/internal/sys/fsx"
)

// Ledger is what one directory holds of those. The zero value is empty, and any goroutine may use it.
type Ledger struct {
	mu sync.Mutex
	// names maps each to the name of its file, or to nothing if that is not known.
	names map[string]string
	// rewritten is the notes whose files have been written by another program since.
	rewritten map[string]bool
	// inSource is such names that the source has itself. They are entries like any other.
	inSource []string
}

// HasPartial reports whether a file has a partial file.
func (l *Ledger) HasPartial(name string) bool { return l.has(fsx.PartialName, name) }

// HasNote reports whether a file has a note.
func (l *Ledger) HasNote(name string) bool { return l.has(fsx.TornName, name) }

// IsTorn reports whether a file has a note that still speaks of it.
func (l *Ledger) IsTorn(name string) bool { return l.HasNote(name) && !l.IsRewritten(name) }

// IsRewritten reports a file that another program has written since its note.
func (l *Ledger) IsRewritten(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rewritten[fsx.TornName(name)]
}

// NoteRewritten follows the Add of such a note. Another Add undoes it.
func (l *Ledger) NoteRewritten(own string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rewritten == nil {
		l.rewritten = map[string]bool{}
	}
	l.rewritten[own] = true
}

func (l *Ledger) has(nameFor func(string) string, name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.names) == 0 { // which spares nearly every file a hash
		return false
	}
	_, has := l.names[nameFor(name)]
	return has
}

// Add enters a partial file or a note, and the file that it belongs to.
func (l *Ledger) Add(own, of string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.names == nil {
		l.names = map[string]string{}
	}
	l.names[own] = of
	delete(l.rewritten, own)
}

// Forget undoes Add.
func (l *Ledger) Forget(own string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.names, own)
}

// SourceHas takes a name of the source. All such calls come before any other use.
func (l *Ledger) SourceHas(name string) {
	if fsx.IsUnfinishedName(name) {
		l.inSource = append(l.inSource, name)
	}
}

// MayLeave reports whether an unfinished name of ours would be free of the source's.
func (l *Ledger) MayLeave(own string) bool { return !slices.Contains(l.inSource, own) }

// IsTornInSource reports a name that has a note beside it in the source.
func (l *Ledger) IsTornInSource(name string) bool {
	return len(l.inSource) > 0 && !l.MayLeave(fsx.TornName(name))
}

// Left reports whether the directory still holds any, and returns its torn files. All other use has ended.
func (l *Ledger) Left() (torn []string, some bool) {
	if len(l.names) == 0 {
		return nil, false
	}
	for _, own := range slices.Sorted(maps.Keys(l.names)) {
		if fsx.IsTornName(own) {
			torn = append(torn, cmp.Or(l.names[own], own))
		}
	}
	return torn, true
}
