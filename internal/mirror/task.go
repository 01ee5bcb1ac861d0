package mirror

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/digest"
	"ringsync/internal/fsx"
)

// place is an entry's name in the source, and the directory its copy goes to.
type place struct {
	dir    *directory
	name   string
	source int // which of the merged trees
}

func (p place) path() string { return p.dir.pathOf(p.name) }

// target is a place, and what the destination has there.
type target struct {
	place
	old *unix.Stat_t // nil for nothing
	// known says that old's content has been read, and matches whether it was equal.
	known, matches bool
	// misleading says that old has the size and time of the source, but
	// cannot be trusted. If it stays, it must stop looking current.
	misleading bool
	change     Change // filled in only to be reported
}

// task is one source inode that is not a directory, with all its names. The
// first leads: it is read and copied, and the others are linked to it.
//
// A task has a hold on the directory of each name, and every path through
// this package must finish it with end.
type task struct {
	names []target
	first [1]target // room for the usual, single name
	stat  unix.Stat_t

	sum    digest.Sum
	hashed bool

	attempt
}

// attempt is what earlier tries at a copy have taught.
type attempt struct {
	changes    int  // times the source changed under the copy
	mismatches int  // times the copy read back wrong
	collisions int  // times the name was taken meanwhile
	unsized    bool // the source does not end where stat says
	buffered   bool // O_DIRECT was accepted and then refused
}

func (w *worker) sourceRef(t *task, sourceDir int) fsx.Ref {
	return fsx.Ref{FD: sourceDir, Name: t.names[0].name, Follow: w.selection.FollowLinks}
}

// destName differs from the source's only for a single file that is renamed.
func (w *worker) destName(p place) string { return w.pair.Counterpart(p.name) }

// atDest runs use with the place's entry in the destination.
func (w *worker) atDest(p place, use func(at fsx.Ref) error) error {
	return p.dir.with(func(fd int) error { return use(fsx.At(fd, w.destName(p))) })
}

func (w *worker) end(t *task) {
	if w.opts.Meter != nil && fsx.IsRegular(&t.stat) {
		size := t.stat.Size * int64(len(t.names))
		shown := min(w.metered, size)
		w.metered -= shown
		w.opts.Meter.Add(int64(len(t.names)), size-shown)
	}
	for i := range t.names {
		w.endName(&t.names[i])
	}
	t.names = nil
}

func (w *worker) endName(name *target) {
	if name.misleading && !w.opts.DryRun {
		w.discredit(name)
	}
	w.release(name.dir)
}

// retry queues the task to be decided afresh.
func (w *worker) retry(t *task) { w.later = append(w.later, t) }

// handOver moves some of a task's names, with their holds, to a new task.
func (w *worker) handOver(t *task, names []target) {
	if len(names) > 0 {
		w.retry(&task{names: names, stat: t.stat})
	}
}

// detachFollowers leaves the task its first name, and lets the next lead the rest.
func (w *worker) detachFollowers(t *task) {
	w.handOver(t, slices.Clip(t.names[1:]))
	t.names = t.names[:1]
}

// dropLeader ends the task for its first name only.
func (w *worker) dropLeader(t *task) {
	w.detachFollowers(t)
	w.end(t)
}

var (
	errChanged = errors.New("it kept changing while it was read; any old copy is kept")
	errUnsized = errors.New("it does not end where its size says")
)

// triesFor bounds the work spent on a source that keeps changing.
func triesFor(size int64) int {
	if size > 1<<30 {
		return 2
	}
	return 3
}

// failSource tries again if that may help, and otherwise gives up on the leader.
func (w *worker) failSource(t *task, op string, err error) {
	switch {
	case errors.Is(err, errUnsized) && !t.unsized:
		t.unsized = true
		w.retry(t)
		return
	case errors.Is(err, errChanged):
		if t.changes++; t.changes < triesFor(t.stat.Size) {
			w.retry(t)
			return
		}
		w.opts.Series.postpone(t.names[0].path())
	}
	w.uncopied.addFile(&t.stat)
	w.sourceFailed(op, t.names[0].source, t.names[0].path(), err)
	w.dropLeader(t)
}

func (w *worker) failDest(t *task, op string, err error) {
	w.uncopied.addFile(&t.stat)
	w.destFailed(op, t.names[0].dir, w.destName(t.names[0].place), err)
	w.dropLeader(t)
}
