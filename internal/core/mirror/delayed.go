package mirror

import (
	"errors"
	"sync"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/problem"
)

// These steps take a task whose file is complete, and gets its name later: after a flush, or at the end of the run.

// taskList holds tasks that belong to no worker.
type taskList struct {
	mu    sync.Mutex
	tasks []*task
}

func (l *taskList) add(tasks ...*task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks = append(l.tasks, tasks...)
}

func (l *taskList) take() (tasks []*task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tasks, l.tasks = l.tasks, nil
	return tasks
}

// commit gives the task to the committer. That goes on with it as a worker
// without a source, since waiting for one could hold up those who wait for it.
func (w *worker) commit(t *task) {
	r, shown := w.run, min(w.metered, t.request.Result.Size)
	w.metered -= shown
	t.file.Commit(t.inode().Sum, func(writer *dest.Writer, err error) {
		w := worker{run: r, writer: writer, metered: shown}
		w.flushed(t, err)
		r.unfinished.add(w.later...)
	})
}

func (w *worker) flushed(t *task, err error) {
	switch {
	case err == nil:
		w.publish(t)
	case w.run.log.Stopped():
		w.end(t)
	case errors.Is(err, problem.ReadBackWrong) && t.mismatches == 0:
		t.mismatches, t.request.DistrustHoles = 1, true // a false hole would look the same
		w.restart(t)
	case w.run.policy.Compare.ReadBack:
		w.failLeader(t, "verify", err)
	default:
		w.failWrite(t, err)
	}
}

// awaitCommits ends a phase. It comes when no worker is left, and takes up what the committer could not end.
func (r *run) awaitCommits(walk source.Walk) {
	for {
		r.tree.AwaitCommits()
		tasks := r.unfinished.take()
		if len(tasks) == 0 {
			return
		}
		w := r.newWorker(walk)
		for _, t := range tasks {
			w.adopt(t)
			w.queue(t, t.next)
			w.advance()
		}
		w.Idle()
		w.close()
	}
}

// publishDelayed comes when no worker is left. A task that has to start again is delayed again.
func (r *run) publishDelayed(walk source.Walk) {
	for tasks := r.delayed.take(); len(tasks) > 0 || !r.waiting.isEmpty(); tasks = r.delayed.take() {
		w := r.newWorker(walk)
		for _, t := range tasks {
			w.adopt(t)
			w.writer.Resume(&t.file)
			w.queue(t, (*worker).publish)
			w.advance()
		}
		w.syncWaiting()
		w.close()
		r.awaitCommits(walk)
	}
}
