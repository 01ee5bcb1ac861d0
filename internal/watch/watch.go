// Package watch keeps a destination current. Events only mark directories as
// dirty; mirror then reconciles those with what is there now. No event is ever
// replayed, so their order, and any that are merged, do not matter.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"ringsync/internal/mirror"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

const (
	// A round starts once events pause, or have gone on for too long.
	quietTime    = 25 * time.Millisecond
	longestDelay = 150 * time.Millisecond
	// Without watches, rescans come at least this far apart, and take at most a tenth of the time.
	leastPollInterval = 2 * time.Second
)

// Options describe a watch.
type Options struct {
	mirror.Options
	// Rescan is the time between whole runs; 0 for none.
	Rescan time.Duration
	// Round is told of the first run, and of each later one that changed or failed something.
	Round func(summary mirror.Summary, took time.Duration)
}

type watcher struct {
	Options
	report  mirror.Report
	events  *inotify
	series  mirror.Series
	rounds  int
	nextAll time.Time // zero for never
	refusal string    // the last one reported
}

// Run syncs, and then keeps syncing until ctx ends or a tree goes away.
func Run(ctx context.Context, opts Options, report mirror.Report) error {
	w := &watcher{Options: opts, report: report, events: newInotify(opts.Select)}
	sourceDir, file, _ := operand.Source(opts.Source) // mirror reports an error
	w.events.only = file
	defer w.events.close()
	defer w.series.Close()
	defer context.AfterFunc(ctx, w.events.interrupt)()

	for dirty := (changes{all: true}); ctx.Err() == nil; dirty = w.wait(ctx) {
		err := w.round(ctx, dirty)
		for err == nil && w.series.WantsWholeRun() {
			err = w.round(ctx, changes{all: true})
		}
		if _, dirErr := os.Stat(sourceDir); w.rounds > 0 && file != "" && dirErr == nil && errors.Is(err, fs.ErrNotExist) {
			w.events.endScan(false)
			w.nextAll, err = time.Time{}, nil // an editor is replacing the file, and its return is an event
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *watcher) round(ctx context.Context, dirty changes) error {
	opts := w.Options.Options
	if opts.Series = &w.series; w.rounds > 0 {
		opts.Meter = nil
	}
	// Each directory is watched before it is listed, so nothing falls between.
	opts.Select.Opened = w.events.watch
	// A list of the user's own cannot be narrowed, and a manifest needs every file.
	if w.series.Partial = !dirty.all && opts.Select.List == nil && opts.Manifest == "" && w.events.only == ""; w.series.Partial {
		opts.Select.List = dirty.list()
	} else {
		w.events.beginScan()
	}

	start := time.Now()
	summary, err := mirror.Run(ctx, opts, w.report)
	if w.rounds > 0 && errors.Is(err, mirror.ErrGuard) {
		w.warnOfRefusal(err)
		opts.Delete = nil
		summary, err = mirror.Run(ctx, opts, w.report)
	}
	if err != nil {
		return err
	}
	if w.rounds++; w.rounds == 1 || summary.Changed || summary.Failed > 0 {
		w.Round(summary, time.Since(start))
	}
	if !w.series.Partial {
		w.events.endScan(summary.Failed == 0)
		w.nextAll = time.Time{}
		if w.Rescan > 0 {
			w.nextAll = time.Now().Add(w.Rescan)
		}
	}
	if short, cause := w.events.shortage(); short {
		if cause != nil && w.report.Warning != nil {
			w.report.Warning(fmt.Sprintf("not every directory can be watched (%v), so the tree is rescanned often instead; "+
				"raise the sysctls fs.inotify.max_user_watches and max_user_instances", cause))
		}
		w.nextAll = earliest(w.nextAll, time.Now().Add(max(leastPollInterval, 10*time.Since(start))))
	}
	return nil
}

func (w *watcher) warnOfRefusal(err error) {
	if message := text.Error(err); message != w.refusal {
		w.refusal = message
		w.report.Failure(fmt.Errorf("%w; watching goes on, without those deletions", err))
	}
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// wait sleeps until there is something to reconcile.
func (w *watcher) wait(ctx context.Context) (dirty changes) {
	postponed, due := w.series.Postponed()
	for dirty.none() && ctx.Err() == nil {
		if !w.events.read(earliest(w.nextAll, due), &dirty) {
			break
		}
	}
	for last := time.Now().Add(longestDelay); !dirty.none() && time.Now().Before(last); {
		if !w.events.read(earliest(last, time.Now().Add(quietTime)), &dirty) {
			break
		}
	}

	dirty.all = dirty.all || !w.nextAll.IsZero() && !time.Now().Before(w.nextAll)
	for _, dir := range postponed {
		dirty.mark(dir, false)
	}
	return dirty
}
