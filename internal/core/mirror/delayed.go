package mirror

import (
	"sync"

	"ringsync/internal/core/source"
)

// delayedList holds the tasks whose files are complete, and take their names only at the end.
type delayedList struct {
	mu    sync.Mutex
	tasks []*task
}

func (l *delayedList) add(t *task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks = append(l.tasks, t)
}

// publishDelayed comes when no worker is left. A task that has to start again is delayed again.
func (r *run) publishDelayed(walk source.Walk) {
	if len(r.delayed.tasks) == 0 {
		return
	}
	w := r.newWorker(walk)
	defer w.close()
	for len(r.delayed.tasks) > 0 {
		tasks := r.delayed.tasks
		r.delayed.tasks = nil
		for _, t := range tasks {
			w.adopt(t)
			w.writer.Resume(&t.file)
			w.queue(t, (*worker).publish)
			w.advance()
		}
		w.syncWaiting()
	}
}
