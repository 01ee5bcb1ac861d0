package mirror

import (
	"errors"
	"io/fs"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// findExtras is a worker's part in a walk that only looks for what to delete.
func (w *worker) findExtras() (stayed bool) {
	defer w.Idle()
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
	opened, err := f.open(parent, listing)
	if err != nil {
		return nil
	}
	d := r.newDirectory(parent, opened)
	opened.Restore(plan.AfterDeleting(r.policy, opened.Found().Meta()))
	if r.policy.User.UID == 0 && r.noteLink == nil || r.policy.Delete.Force { // Visit would have nothing to note
		listing.Expect = source.ToIgnore
	}
	if opened.State() == dest.Existing {
		_ = w.examine(listing, d, true) // which has reported it
	}
	return d
}

func (f extrasFinder) open(parent *directory, listing *source.Listing) (*dest.Dir, error) {
	writer, name := f.worker.writer, listing.Name
	if parent == nil {
		return writer.OpenRoot()
	}
	var st meta.Stat
	switch found, _ := writer.Look(dest.Entry{Dir: parent.copy, Name: name}, &st); {
	case found && st.IsDir():
		return parent.copy.OpenDir(name)
	case found && f.worker.followsLink(listing, parent, &st):
		if linked, err := parent.copy.OpenLinkedDir(name); err == nil {
			return linked, nil
		}
	}
	return parent.copy.MissingDir(name)
}

// Visit notes a new file that cannot be read, before its old copy is taken for an extra. It also reads symlinks.
func (f extrasFinder) Visit(entry source.Entry, st *meta.Stat) {
	w, r := f.worker, f.worker.run
	if st.Type() == meta.Symlink && r.noteLink != nil {
		f.readLink(entry, st)
	}
	if !st.IsFile() || r.policy.User.MayRead(st) {
		return
	}
	if found, _ := w.writer.Look(dest.Entry{Dir: entry.Dir.(*directory).copy, Name: entry.Name}, &meta.Stat{}); !found {
		r.pruner.NoteUncopied(st)
	}
}

func (f extrasFinder) readLink(entry source.Entry, st *meta.Stat) {
	w, path := f.worker, entry.Dir.(*directory).copy.PathOf(entry.Name)
	req := &source.Request{Entry: entry, Want: plan.LinkTarget, Inode: plan.Inode{Stat: *st}}
	req.Done = func() {
		if w.requests--; req.Result.Err == nil {
			w.run.noteLink(path, req.Inode.LinkTarget)
		}
	}
	w.requests++
	w.reader.Learn(req)
	w.advance()
}

func (f extrasFinder) Fail(err *fs.PathError, tree int) {
	r := f.worker.run
	r.noteUnexamined(tree, err.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		r.pruner.NoteUnread()
	}
}

func (f extrasFinder) WantsToLeave() bool   { return f.worker.WantsToLeave() }
func (f extrasFinder) Visited(d source.Dir) { f.worker.Visited(d) }
func (f extrasFinder) Leave(d source.Dir)   { f.worker.Leave(d) }
func (f extrasFinder) Idle()                { f.worker.Idle() }
func (extrasFinder) Resume()                {}
