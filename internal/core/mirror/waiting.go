package mirror

import (
	"slices"
	"sync"
	"sync/atomic"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// waitingList holds the sources that want a copy which another source may want
// too. They are judged after the walk, in the order of their paths, so that
// every run and every dry run gives the copy to the same one. A source that needs
// a directory deleted, or puts a symlink in place of a file, waits here too.
type waitingList struct {
	// replacesCopies says that some replace what may hold the old copies of renamed files.
	replacesCopies atomic.Bool

	mu     sync.Mutex
	byCopy map[meta.ID][][]place
	joined map[[2]meta.ID]int // by source and copy, where in byCopy the names of that source are
}

// setAside ends the task, and returns its names with their holds.
func (w *worker) setAside(t *task) []place {
	places := make([]place, len(t.names))
	for i := range t.names {
		places[i], t.names[i].ended = t.names[i].at, true
	}
	w.end(t)
	return places
}

func (w *worker) wait(t *task, wanted meta.ID) {
	places := w.setAside(t)
	l := &w.run.waiting
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(wanted, places)
}

// add needs l.mu.
func (l *waitingList) add(wanted meta.ID, places []place) {
	if l.byCopy == nil {
		l.byCopy = map[meta.ID][][]place{}
	}
	l.byCopy[wanted] = append(l.byCopy[wanted], places)
}

// waitForOtherNames is wait for names that share their source and their copy, and become one task.
func (w *worker) waitForOtherNames(t *task, wanted meta.ID) {
	pair := [2]meta.ID{t.inode().Stat.ID, wanted}
	places := w.setAside(t)
	l := &w.run.waiting
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.joined == nil {
		l.joined = map[[2]meta.ID]int{}
	}
	if i, found := l.joined[pair]; found {
		l.byCopy[wanted][i] = append(l.byCopy[wanted][i], places...)
		return
	}
	l.joined[pair] = len(l.byCopy[wanted])
	l.add(wanted, places)
}

func (l *waitingList) isEmpty() bool { return len(l.byCopy) == 0 }

// take returns the sources that want one copy, or nil if there are no more.
func (l *waitingList) take() (wanted meta.ID, rivals [][]place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, rivals := range l.byCopy {
		delete(l.byCopy, id)
		return id, rivals
	}
	return wanted, nil
}

// syncWaiting is a worker's part in the sources that have waited.
func (w *worker) syncWaiting() {
	for wanted, rivals := w.run.waiting.take(); rivals != nil; wanted, rivals = w.run.waiting.take() {
		if !w.run.policy.Keep.Keeps(meta.HardLinks) { // names that have waited for each other came in any order
			for _, places := range rivals {
				sortPlaces(places)
			}
		}
		slices.SortFunc(rivals, func(a, b []place) int { return plan.ComparePaths(a[0].path(), b[0].path()) })
		for i, places := range rivals {
			if i > 0 && !w.run.tree.IsClaimed(wanted) { // once it is, the others need not take turns
				w.Idle()
			}
			t := w.newTask(places...)
			t.inOrder = true
			w.restart(t)
			w.advance()
		}
	}
	w.Idle()
}
