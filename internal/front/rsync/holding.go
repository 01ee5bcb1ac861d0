package rsync

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
)

// Workers finish in any order, and the walk goes by inode, so the first line may be the last to be
// known. Lines are therefore held to the end of the run, unless someone is watching them.

const releaseInterval = time.Second

func (o *output) hold(r record) {
	if o.quiet {
		r.printed, r.finished = "", ""
	}
	if o.log == nil {
		r.logged = ""
	}
	if r.printed == "" && r.logged == "" && r.finished == "" {
		return
	}
	o.mu.Lock()
	err := o.held.add(r)
	o.mu.Unlock()
	if err != nil { // better out of order than lost
		o.release()
	}
}

// release says all that is held.
func (o *output) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.held.drain(func(r record) {
		if o.sayCreated(); r.printed != "" {
			o.line(r.printed)
		}
		if size, err := strconv.ParseInt(r.finished, 10, 64); err == nil {
			o.showFinished(size)
		}
		o.log.add(r.logged)
	})
	o.sayingErr = cmp.Or(o.sayingErr, err)
}

func (o *output) isWatched() bool {
	_, err := unix.IoctlGetTermios(unix.Stdout, unix.TCGETS)
	return err == nil || o.saying.prompt || o.level("progress") == 1
}

// follow lasts as long as the job, until stop is called. It shows progress, and gives a watcher the lines of each second.
func (o *output) follow(ctx context.Context) (stop func()) {
	stopProgress, stopReleasing := o.showProgress(ctx), func() {}
	if o.isWatched() && !o.req.Select.Rsync.ListOnly {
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
