package rsync

import (
	"context"
	"slices"
	"strings"
	"time"

	"ringsync/internal/model/event"
)

// Workers finish in any order. So lines are held for a moment, and those that have
// gathered are said in rsync's order. A directory is reported before anything in it.

const releaseInterval = 250 * time.Millisecond

// record is what is said of one entry.
type record struct {
	key             string // its place in the order
	printed, logged string
	hasProgress     bool // a progress line follows, with the size
	size            int64
}

func (o *output) hold(r record) {
	if o.quiet {
		r.printed, r.hasProgress = "", false
	}
	if o.log == nil {
		r.logged = ""
	}
	if r.printed == "" && r.logged == "" && !r.hasProgress {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held = append(o.held, r)
}

// release says all that is held. It keeps the lock, so a slow reader holds up the run and no lines pile up.
func (o *output) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	slices.SortStableFunc(o.held, func(a, b record) int { return strings.Compare(a.key, b.key) })
	for _, r := range o.held {
		if o.sayCreated(); r.printed != "" {
			o.line(r.printed)
		}
		if r.hasProgress {
			o.showFinished(r.size)
		}
		o.log.add(r.logged)
	}
	o.held = o.held[:0]
}

// follow shows lines and progress as the job goes, until stop is called.
func (o *output) follow(ctx context.Context) (stop func()) {
	stopProgress, stopReleasing := o.showProgress(ctx), func() {}
	if !o.saying.atTheEnd && !o.req.Select.Rsync.ListOnly {
		stopReleasing = event.Every(ctx, releaseInterval, o.release)
	}
	return func() {
		stopReleasing()
		o.release()
		stopProgress()
	}
}

func (o *output) stopFollowing() {
	o.mu.Lock()
	stop := o.stop
	o.mu.Unlock()
	if stop != nil {
		stop()
	}
}
