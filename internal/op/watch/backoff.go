package watch

import (
	"path/filepath"
	"time"

	"ringsync/internal/model/event"
)

// busyFiles rests each file that keeps changing, for longer each time, so that
// copying it again and again does not hold up all the others.
type busyFiles struct {
	byPath    map[string]rest
	lastRound time.Time // when it started
}

type rest struct {
	pause time.Duration
	until time.Time
}

func (b *busyFiles) postpone(paths []string, roundStart time.Time) {
	if b.lastRound = roundStart; b.byPath == nil {
		b.byPath = map[string]rest{}
	}
	for _, path := range paths {
		pause := min(max(2*b.byPath[path].pause, time.Second), 30*time.Second)
		b.byPath[path] = rest{pause, time.Now().Add(pause)}
	}
}

func (b *busyFiles) resting() map[string]bool {
	paths := map[string]bool{}
	for path, r := range b.byPath {
		if !isDue(r.until) {
			paths[path] = true
		}
	}
	return paths
}

// directories returns those of the files that await their next chance, and when the first is due.
func (b *busyFiles) directories() (dirs []string, due time.Time) {
	for path, r := range b.byPath {
		switch {
		case !r.until.Before(b.lastRound):
			dirs, due = append(dirs, filepath.Dir(path)), earliest(due, r.until)
		case time.Since(r.until) > time.Minute:
			delete(b.byPath, path)
		}
	}
	return dirs, due
}

// retry repeats the work of rounds that a passing trouble left unfinished. No
// event says that a full disk has room again.
type retry struct {
	work    Changes
	pause   time.Duration
	due     time.Time // zero if there is nothing to retry
	running bool      // the round under way includes the work
}

func (r *retry) isPending() bool { return !r.due.IsZero() }

func (r *retry) addIfDue(dirty *Changes) {
	if r.running = isDue(r.due) || dirty.All; r.running {
		dirty.Add(r.work)
		r.work = Changes{}
	}
}

func (r *retry) after(summary *event.Summary, dirty Changes, took time.Duration) {
	const first, longest, shareOfTime = 250 * time.Millisecond, 4 * time.Second, 10
	// An entry that vanished may have been moved, so deletions were held back.
	unfinished := summary.Stopped || summary.MayPass || summary.Spared > 0 && summary.Failed == 0
	switch {
	case unfinished && (r.running || !r.isPending()):
		r.pause = min(max(2*r.pause, first), longest)
		r.due = time.Now().Add(max(r.pause, min(shareOfTime*took, r.pause*shareOfTime)))
		fallthrough
	case unfinished:
		r.work.Add(dirty)
	case r.running:
		*r = retry{}
	}
	r.running = false
}
