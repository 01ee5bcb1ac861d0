package mirror

import (
	"errors"
	"io/fs"

	"ringsync/internal/dest"
	"ringsync/internal/meta"
	"ringsync/internal/plan"
	"ringsync/internal/source"
)

// findExtras is a worker's part in a walk that only looks for what to delete.
func (w *worker) findExtras() (stayed bool) {
	w.reader.Visit(extrasFinder{w})
	return !w.left
}

// extrasFinder reports no error of the source, since the pass that copies meets the same.
type extrasFinder struct{ worker *worker }

// Enter goes on where the destination has no such directory, to find what cannot be read.
func (f extrasFinder) Enter(listing *source.Listing, above source.Dir) source.Dir {
	w, r := f.worker, f.worker.run
	parent, _ := above.(*directory)
	if r.skip != nil && r.skip(listing) {
		return nil
	}
	if parent != nil && (r.pruner.IsSource(parent.prune, listing.Name) || parent.clashes[listing.Name]) {
		r.pruner.NoteUnread()
		return nil
	}
	opened, err := f.open(parent, listing.Name)
	if err != nil {
		return nil
	}
	d := r.newDirectory(parent, opened)
	opened.Restore(plan.AfterDeleting(r.policy, opened.Found().Meta()))
	listing.Expect = source.ToIgnore
	if opened.State() == dest.Existing {
		_ = w.examine(listing, d, true) // which has reported it
	}
	return d
}

func (f extrasFinder) open(parent *directory, name string) (*dest.Dir, error) {
	writer := f.worker.writer
	if parent == nil {
		return writer.OpenRoot()
	}
	var st meta.Stat
	if found, _ := writer.Look(dest.Entry{Dir: parent.copy, Name: name}, &st); found && st.IsDir() {
		return writer.OpenDir(parent.copy, name)
	}
	return writer.MissingDir(parent.copy, name)
}

func (f extrasFinder) Fail(err *fs.PathError, tree int) {
	r := f.worker.run
	r.pruner.NoteUnexamined(err.Path, r.source.Spell(tree, err.Path))
	if !errors.Is(err, fs.ErrNotExist) {
		r.pruner.NoteUnread()
	}
}

func (f extrasFinder) WantsToLeave() bool           { return f.worker.WantsToLeave() }
func (f extrasFinder) Visited(d source.Dir)         { f.worker.Visited(d) }
func (f extrasFinder) Leave(d source.Dir)           { f.worker.Leave(d) }
func (extrasFinder) Visit(source.Entry, *meta.Stat) {}
func (extrasFinder) Idle()                          {}
