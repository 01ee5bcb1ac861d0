package mirror

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/digest"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/walk"
)

// worker is one goroutine of a run, with an engine of its own.
//
// An engine's callbacks may not block or call it, so they only add to a queue,
// and settle does the work between calls.
type worker struct {
	*run
	budget budget
	engine engine.Engine // opened for the first copy
	hasher digest.Reader

	inEngine int
	copied   []*fileCopy // the engine has finished with these
	batch    batch       // complete, and waiting for a flush
	later    []*task     // retries, and hard links whose turn has come

	sourceKinds           map[uint64]fsx.Filesystem // by device
	lastBirth             birth
	metered               int64 // bytes shown as done whose files have not ended
	dirBuffer, scanBuffer []byte
}

func (r *run) newWorker(b budget) *worker {
	w := &worker{run: r, budget: b, sourceKinds: map[uint64]fsx.Filesystem{}}
	if meter := r.opts.Meter; meter != nil {
		w.hasher.OnRead = meter.Reread
		w.budget.tuning.Pace = func(bytes int) {
			if b.tuning.Pace != nil {
				b.tuning.Pace(bytes)
			}
			w.metered += int64(bytes)
			meter.Move(int64(bytes))
		}
	}
	return w
}

// copyTree is a worker's part in everything but deletion.
func (w *worker) copyTree() {
	w.walker.Run(w.ctx, w)
	for names := w.groups.takeIncomplete(); names != nil; names = w.groups.takeIncomplete() {
		if w.opts.Series.isPartial() {
			w.passOverGroup(names)
		} else {
			w.queueGroup(names)
			w.settle()
		}
	}
	for w.Idle(); len(w.batch.files) > 0; w.Idle() {
		w.flushBatch()
	}
}

// Visit syncs one entry, or starts to.
func (w *worker) Visit(entry *walk.Entry, d *directory) {
	defer w.settle()
	d.hold()
	t := &task{stat: entry.Stat}
	t.names = append(t.first[:0], target{place: place{d, entry.Name, entry.Source}})
	opened := -1
	if entry.Unexamined {
		var err error
		if opened, t.stat, err = fsx.OpenContent(entry.FD, entry.Name, false); err != nil {
			t.stat, err = statEntry(w.sourceRef(t, entry.FD)) // the slow way finds out why
		}
		if err != nil {
			w.failSource(t, "stat", err)
			return
		}
	}

	w.found(&t.stat)
	switch {
	case w.passesOver(t):
		w.end(t)
	case w.clashes(d, entry.Name):
		w.uncopied.addFile(&t.stat)
		w.end(t)
	case t.stat.Nlink > 1 && !w.pair.IsFile() && w.opts.keeps(meta.HardLinks):
		if names := w.groups.add(t.names[0].place, &t.stat, w.selection.FollowLinks); names != nil {
			w.queueGroup(names)
		}
	case opened >= 0: // a new directory has nothing to compare it with
		w.copyOpened(t, opened)
		return
	default:
		w.decide(t, entry.FD)
	}
	if opened >= 0 {
		fsx.Close(opened)
	}
}

// Fail takes the walker's errors.
func (w *worker) Fail(err *fs.PathError, source int) {
	if !errors.Is(err, fs.ErrNotExist) {
		w.noteUnexamined(err.Path)
	}
	w.sourceFailed(err.Op, source, err.Path, err.Err)
}

// Idle finishes every copy under way, since an engine stands still while its worker waits.
func (w *worker) Idle() {
	for w.settle(); w.inEngine > 0; w.settle() {
		w.engine.Drain()
	}
}

// settle empties the queues. Finished copies go first: they hold descriptors.
func (w *worker) settle() {
	for {
		for _, c := range w.copied {
			w.finish(c)
		}
		clear(w.copied)
		w.copied = w.copied[:0]

		last := len(w.later) - 1
		if last < 0 {
			return
		}
		t := w.later[last]
		w.later = w.later[:last]
		w.resume(t)
	}
}

// resume takes up a task after the walker has moved on, with a fresh look at its source.
func (w *worker) resume(t *task) {
	if w.stopped() {
		w.end(t)
		return
	}
	dir, now, err := w.lookAgain(t.names[0].place)
	if err != nil {
		w.failSource(t, "stat", err)
		return
	}
	defer fsx.Close(dir)
	t.stat, t.hashed = now, false
	w.dropStrangers(t)
	w.decide(t, dir)
}

// lookAgain returns the source directory of a place, open, and the state of its entry.
func (w *worker) lookAgain(at place) (dir int, st unix.Stat_t, err error) {
	if dir, err = w.walker.Reopen(at.source, at.dir.path()); err != nil {
		return -1, st, err
	}
	if st, err = statEntry(fsx.Ref{FD: dir, Name: at.name, Follow: w.selection.FollowLinks}); err != nil {
		fsx.Close(dir)
	}
	return dir, st, err
}

// statEntry looks at what was not a directory when it was listed.
func statEntry(ref fsx.Ref) (unix.Stat_t, error) {
	st, err := ref.Stat()
	if err == nil && fsx.IsDir(&st) {
		err = unix.EISDIR
	}
	return st, err
}

func (w *worker) close() {
	w.hasher.Close()
	if w.engine != nil {
		if err := w.engine.Close(); err != nil {
			w.fail(err)
		}
	}
}
