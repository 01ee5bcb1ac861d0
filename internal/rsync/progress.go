package rsync

import (
	"context"
	"fmt"
	"time"

	"ringsync/internal/event"
	"ringsync/internal/progress"
	"ringsync/walk"
)

const progressInterval = 500 * time.Millisecond

// showProgress draws the whole transfer's line until stop is called. Many files
// are in flight at once, so --progress has that too, between its finished files.
func (o *output) showProgress(ctx context.Context, root string, selection walk.Options) (stop func()) {
	if o.quiet || !o.progress && !o.progress2 {
		return func() {}
	}
	o.meter = &event.Meter{}
	ctx, cancel := context.WithCancel(ctx)
	go progress.CountAhead(ctx, o.meter, root, selection)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
				o.write("\r" + o.wholeLine())
			}
		}
	}()
	return func() {
		cancel()
		if <-done; o.progress2 {
			r := o.meter.Read()
			r.Counted, r.TotalFiles = true, r.Files
			o.write("\r" + o.progressLine(r, r.Moved, 100, time.Since(o.start)) + "\n")
		} else if o.midLine {
			o.write("\r\n")
		}
	}
}

func (o *output) wholeLine() string {
	r := o.meter.Read()
	share := float64(r.Bytes) / float64(max(r.TotalBytes, 1))
	var left time.Duration
	if r.Counted && share > 0 {
		left = time.Duration(min(float64(time.Since(o.start))*(1-share)/share, float64(9999*time.Hour)))
	}
	return o.progressLine(r, r.Moved, min(int(100*share), 99), left)
}

func (o *output) progressLine(r event.Reading, bytes int64, percent int, clock time.Duration) string {
	rate, unit := float64(r.Moved)/1024/time.Since(o.start).Seconds(), 0
	for ; rate > 1024 && unit < 2; unit++ {
		rate /= 1024
	}
	seconds := int(clock.Seconds())
	line := fmt.Sprintf("%15s %3d%% %7.2f%cB/s %4d:%02d:%02d", o.amount(bytes), percent, rate, "kMG"[unit], seconds/3600, seconds/60%60, seconds%60)
	check := "ir"
	if r.Counted {
		check = "to"
	}
	return fmt.Sprintf("%s (xfr#%d, %s-chk=%d/%d)  ", line, o.totals.transferred.Load(), check, r.TotalFiles-r.Files, r.TotalFiles)
}
