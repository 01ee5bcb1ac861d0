package mirror

import (
	"errors"
	"io/fs"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// worker is one goroutine of a run. It never waits for another, and does not
// wait for the source while it has other work: a task that has made a request is
// put aside, and comes back through ready when the answer is there.
type worker struct {
	run    *run
	reader source.Reader
	writer *dest.Writer

	ready    []*task // have the answer to their request
	later    []*task // will start something new
	requests int     // that the reader has not completed
	spare    []*task
	facts    plan.Facts // for the question at hand
	visits   int
	left     bool  // before the end of the walk
	metered  int64 // bytes shown as done whose files have not ended
}

func (r *run) newWorker(walk source.Walk) *worker {
	w := &worker{run: r, writer: r.tree.NewWriter()}
	w.reader = walk.NewReader(r.log.Context(), func(bytes int) {
		r.crew.done.Add(int64(bytes))
		if meter := r.log.Meter(); meter != nil {
			w.metered += int64(bytes)
			meter.Copy(int64(bytes))
		}
	})
	return w
}

func (w *worker) close() {
	if err := w.reader.Close(); err != nil {
		w.run.log.Fail(err)
	}
	w.writer.Close()
}

// WantsToLeave lets the worker go if the run has too many.
func (w *worker) WantsToLeave() bool {
	w.left = w.run.crew.isSurplus()
	return w.left
}

// syncTree is a worker's part in the walk, and in the hard links that have names outside it.
func (w *worker) syncTree() (stayed bool) {
	defer w.Idle()
	if w.reader.Visit(w); w.left {
		return false
	}
	for names := w.run.groups.takeIncomplete(); names != nil; names = w.run.groups.takeIncomplete() {
		w.startGroup(names, w.run.cfg.Since != nil)
		w.advance()
	}
	return true
}

// Visit starts the task for one entry.
func (w *worker) Visit(entry source.Entry, st *meta.Stat) {
	r, d := w.run, entry.Dir.(*directory)
	at := place{d, entry.Name, entry.Tree}
	r.log.Found(st)
	// An engine keeps small files until it needs their room, and a staged directory waits for them.
	const longestWait = 1024
	if w.visits++; (st.Size >= dest.LargeFile || w.visits%longestWait == 0) && w.writer.KeepsDirsWaiting() {
		w.Idle()
	}
	d.copy.Hold()
	switch {
	case !r.policy.Skip.Selects(st):
		d.past.Unsettle()
		if !st.IsFile() {
			r.log.Act(event.Action{Verb: event.SkipType, Type: st.Type()}, d.copy, w.destName(at))
		} else {
			r.log.Leave(event.Action{Verb: event.SkipSize, Type: meta.File, Size: st.Size}, d.copy, w.destName(at))
		}
		w.leave(at, st)
	case w.clashes(d, entry.Name):
		r.pruner.NoteUncopied(st)
		w.leave(at, st)
	case (r.policy.SkipUnsafeLinks || r.noteLink != nil) && st.Type() == meta.Symlink:
		w.screenLink(at, st)
	case r.isGrouped(st):
		w.joinGroup(at, st)
	default:
		t := w.newTask(at)
		t.request.Inode.Stat = *st
		w.look(t)
	}
	w.advance()
}

// isGrouped reports an entry that is synced together with its other names.
func (r *run) isGrouped(st *meta.Stat) bool {
	return st.Links > 1 && r.cfg.Rename == "" && r.policy.Keep.Keeps(meta.HardLinks)
}

func (w *worker) joinGroup(at place, st *meta.Stat) {
	if names := w.run.groups.add(at, st, w.run.cfg.FollowsLinks); names != nil {
		w.startGroup(names, false)
	}
}

// Fail takes the walk's errors.
func (w *worker) Fail(err *fs.PathError, tree int) {
	w.run.noteUnexamined(tree, err.Path)
	if !errors.Is(err, fs.ErrNotExist) || err.Path == "." {
		w.run.pruner.NoteUnread()
	}
	if err.Op == "stat" && !errors.Is(err, fs.ErrNotExist) && w.run.memory != nil { // a directory that is not entered is not vouched for anyway
		w.run.memory.NoteGap()
	}
	w.run.sourceFailed(err.Op, tree, err.Path, err.Err)
}

// mostRequests is how many may be open in a run. It takes this many to keep a
// long link busy with small files, and each keeps its task in memory.
const mostRequests = 8192

// Resume runs the tasks whose requests have completed.
func (w *worker) Resume() { w.runReady() }

// advance runs the tasks that are ready, and returns when there is room for another.
func (w *worker) advance() {
	for w.runReady(); w.requests > mostRequests/w.run.cfg.Workers; w.runReady() {
		w.reader.Drain()
	}
}

// runReady runs every task that is ready, until each has ended or waits again.
func (w *worker) runReady() {
	for len(w.ready)+len(w.later) > 0 {
		from := &w.ready // first, since they may hold descriptors
		if len(w.ready) == 0 {
			from = &w.later
		}
		last := len(*from) - 1
		t := (*from)[last]
		*from = (*from)[:last]
		if w.run.log.Stopped() {
			w.end(t)
		} else {
			t.next(w, t)
		}
	}
}

// Idle completes every request, since a reader stands still while its worker waits.
func (w *worker) Idle() {
	for w.runReady(); w.requests > 0; w.runReady() {
		w.reader.Drain()
	}
}
