package mirror

import (
	"errors"
	"io/fs"
	"slices"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// place is an entry's name in the source, and the directory that its copy goes to.
type place struct {
	dir  *directory
	name string
	tree int // which of the merged trees
}

func (p place) path() string { return p.dir.copy.PathOf(p.name) }

func (p place) entry() source.Entry { return source.Entry{Dir: p.dir, Name: p.name, Tree: p.tree} }

// name is one of a task's places, and what is there.
type name struct {
	at           place
	id           meta.ID // of the source, at the last look
	old          *offer  // in the destination; nil for nothing
	inReferences []*offer
	change       plan.Change // only to be reported
	earlier      meta.ID     // the copy that change describes
	ended        bool
	isTrue       bool   // its copy is
	path         string // once an index has needed it
	former       formerPath
}

// offer is an existing copy. Names that share an inode share one.
type offer struct {
	copy     plan.Copy
	rejected bool
	// An index says these: that the source has had a change since, and that it is the inode which was copied.
	wasTouched, isOfSameInode bool
	// mustBeMarked says that it has the source's size and time, but cannot be trusted.
	mustBeMarked bool
	differs      bool // and that is because its content does, for no known reason
}

// task is one source inode that is not a directory, with all its names. The
// first leads: it is read and copied, and the others are linked to it.
//
// A task has a hold on the directory of each name. Each step ends by calling
// the next, by making a request of the source, or by calling end.
type task struct {
	names   []name
	request source.Request
	looks   []source.Request // while its names are looked at again
	file    dest.File
	taken   event.Taken // while the source has the request
	// next is the step that the task is ready for, start the one that follows
	// look, and interrupted the one that waits for a fact of the source.
	next, start, interrupted func(*worker, *task)
	cursor                   int // how far the step has come

	unordered   bool      // the leader has yet to be chosen
	inOrder     bool      // it has waited its turn for a shared copy
	renameTried bool      // it has been looked for among the extras
	wasCopied   bool      // the request has the result
	tookRoom    bool      // and no entry of the index says so yet
	extra       *extra    // whose content it has been given
	wants       plan.Fact // to be learned with the next fresh look
	changes     int       // times the source changed under the copy
	mismatches  int       // times the copy read back wrong
	collisions  int       // times a name was taken meanwhile

	// Room for the usual case, so that a task from the worker's spares allocates nothing.
	oneName  [1]name
	oneOffer offer
}

func (t *task) inode() *plan.Inode { return &t.request.Inode }

func (w *worker) newTask(places ...place) *task {
	var t *task
	if last := len(w.spare) - 1; last >= 0 {
		t, w.spare = w.spare[last], w.spare[:last]
		*t = task{request: source.Request{Done: t.request.Done}}
	} else {
		t = &task{}
		w.adopt(t)
	}
	t.names, t.start = t.oneName[:0], (*worker).admit
	for _, at := range places {
		t.names = append(t.names, name{at: at})
	}
	return t
}

// adopt has the answers to the task's requests come to this worker.
func (w *worker) adopt(t *task) {
	t.request.Done = func() {
		t.taken.Drop()
		w.requests--
		w.ready = append(w.ready, t)
	}
}

// ask readies the task's request, whose answer brings the task to the step next.
func (w *worker) ask(t *task, of place, want plan.Fact, next func(*worker, *task)) *source.Request {
	req := &t.request
	req.Entry, req.Want, t.next = of.entry(), want, next
	t.taken = w.run.log.Meter().Take(t.inode().Stat.Size, of.path)
	w.requests++
	return req
}

// restart has the task judged afresh.
func (w *worker) restart(t *task) {
	t.file.Discard()
	w.queue(t, (*worker).refresh)
}

// queue has the task take a step that may open descriptors.
func (w *worker) queue(t *task, step func(*worker, *task)) {
	t.next = step
	w.later = append(w.later, t)
}

// handOver moves names, with their holds, to a task of their own.
func (w *worker) handOver(from *task, names ...name) {
	if len(names) == 0 {
		return
	}
	t := w.newTask()
	t.names, t.request.Inode.Stat = append(t.names, names...), from.inode().Stat
	t.inOrder = from.inOrder // the last round of waiting may be over
	w.restart(t)
}

// destName differs from the source's only for a single file that is renamed.
func (w *worker) destName(at place) string {
	if w.run.cfg.Rename != "" {
		return w.run.cfg.Rename
	}
	return at.name
}

// entry is the name in the destination, or in a reference.
func (w *worker) entry(n *name, reference int) dest.Entry {
	if reference > 0 && reference == n.former.reference {
		return dest.Entry{Dir: n.at.dir.copy, Name: n.former.name, Reference: reference, From: n.former.dir}
	}
	return dest.Entry{Dir: n.at.dir.copy, Name: w.destName(n.at), Reference: reference}
}

// end finishes the task, with whatever names it still has.
func (w *worker) end(t *task) {
	t.file.Discard()
	for i := range t.names {
		w.endName(t, &t.names[i])
	}
	w.spare = append(w.spare, t)
}

func (w *worker) endName(t *task, n *name) {
	if n.ended {
		return
	}
	if n.old != nil && n.old.mustBeMarked {
		w.writer.MarkStale(w.entry(n, 0), &n.old.copy.Inode.Stat)
	}
	if !n.isTrue {
		n.at.dir.past.Unsettle()
	}
	n.ended = true
	w.leave(n.at, &t.inode().Stat)
}

// leave gives up a place's hold on its directory.
func (w *worker) leave(at place, st *meta.Stat) {
	w.run.crew.done.Add(bytesPerFile)
	if meter := w.run.log.Meter(); meter != nil && st.IsFile() {
		shown := min(w.metered, st.Size)
		w.metered -= shown
		meter.Pass(1, st.Size-shown)
	}
	at.dir.copy.Release()
}

// dropEnded reports whether the task has any name left. If not, it has ended.
func (w *worker) dropEnded(t *task) bool {
	t.names, t.cursor = slices.DeleteFunc(t.names, func(n name) bool { return n.ended }), 0
	if len(t.names) > 0 {
		return true
	}
	w.end(t)
	return false
}

// failName gives up on one name, for a reason in the destination.
func (w *worker) failName(t *task, n *name, op string, err error) {
	w.run.pruner.NoteUncopied(&t.inode().Stat)
	n.at.dir.copy.Fail(op, w.destName(n.at), err)
	w.endName(t, n)
}

// failSource gives up on one name, for a reason in the source.
func (w *worker) failSource(t *task, n *name, err error) {
	if errors.Is(err, problem.SourceDamaged) && n.old != nil {
		n.old.mustBeMarked = false
	}
	if errors.Is(err, fs.ErrNotExist) && n.old == nil && t.looks == nil { // its old copy may be any extra, of any size
		w.run.pruner.NoteUnknown(w.run.source.Spell(n.at.tree, n.at.path()))
	}
	if errors.Is(err, fs.ErrNotExist) {
		n.at.dir.copy.DropPartial(w.destName(n.at))
	}
	if e := w.entry(n, 0); errors.Is(err, fs.ErrNotExist) && e.Dir.IsTorn(e.Name) { // so its vanishing is no mere warning
		w.run.log.Fail(problem.Entry("finish", e.Dir.Spell(e.Name), problem.At(problem.Vanished, w.run.source.Spell(n.at.tree, n.at.path()))))
	}
	w.run.pruner.NoteUncopied(&t.inode().Stat)
	if !errors.Is(err, fs.ErrNotExist) && w.run.policy.Delete.When != plan.After { // then rsync has chosen the extras before it opens a file
		w.run.pruner.NoteUnread()
	}
	w.run.sourceFailed("read", n.at.tree, n.at.path(), err)
	w.endName(t, n)
}

// failAll gives up on every name that is left, for a reason in the source, and ends the task.
func (w *worker) failAll(t *task, err error) {
	for i := range t.names {
		if n := &t.names[i]; !n.ended {
			w.failSource(t, n, err)
		}
	}
	w.end(t)
}

// retried starts the task again if that may help with the source's error.
func (w *worker) retried(t *task, err error) bool {
	switch {
	case errors.Is(err, source.ErrAgain):
	case !errors.Is(err, problem.Changing):
		return false
	default:
		if t.changes++; t.changes >= plan.Tries(t.inode().Stat.Size) {
			w.noteBusy(t.names[0].at)
			return false
		}
	}
	w.restart(t)
	return true
}

func (w *worker) noteBusy(at place) {
	w.run.log.Count(func(s *event.Summary) { s.Busy = append(s.Busy, at.path()) })
}

// act reports a change to one of the task's names.
func (w *worker) act(t *task, n *name, action event.Action) {
	w.tellIfDisarmed(t, n, action.Verb)
	w.run.log.Act(w.described(t, n, action), n.at.dir.copy, w.destName(n.at))
}

// passBy reports one of the task's names that is left as it is.
func (w *worker) passBy(t *task, n *name, action event.Action) {
	if w.run.log.WantsLeft() {
		w.run.log.Leave(w.described(t, n, action), n.at.dir.copy, w.destName(n.at))
	}
}

func (w *worker) described(t *task, n *name, action event.Action) event.Action {
	src := t.inode()
	action.Type, action.Size, action.LinkTarget, action.Change = src.Stat.Type(), src.Stat.Size, src.LinkTarget, n.change
	if w.run.policy.Explain {
		action.Source = src.Stat
	}
	return action
}
