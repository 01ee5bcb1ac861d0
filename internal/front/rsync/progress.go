package rsync

import (
	"context"
	"fmt"
	"time"

	"ringsync/internal/model/event"
)

const progressInterval = 500 * time.Millisecond

// showProgress draws the whole transfer's line until stop is called. Many files
// are in flight at once, so --progress has that too, between its finished files.
func (o *output) showProgress(ctx context.Context) (stop func()) {
	if o.meter == nil {
		return func() {}
	}
	stopDrawing := event.Every(ctx, progressInterval, func() { o.stdout.write("\r" + o.wholeLine()) })
	return func() {
		if stopDrawing(); o.level("progress") > 1 {
			r := o.meter.Read()
			r.Counted, r.TotalFiles = true, r.Files
			o.stdout.write("\r" + o.progressLine(r, o.totals.transferred.Load(), r.Copied, 100, time.Since(o.began)) + "\n")
		}
		o.stdout.endProgress()
	}
}

// showFinished follows the name of a file.
func (o *output) showFinished(size int64) {
	o.finished++
	r := o.meter.Read()
	r.TotalFiles = max(r.TotalFiles, r.Files)
	o.stdout.write("\r" + o.progressLine(r, o.finished, size, 100, 0) + "\n")
}

func (o *output) wholeLine() string {
	r := o.meter.Read()
	share := float64(r.Bytes) / float64(max(r.TotalBytes, 1))
	var left time.Duration
	if r.Counted && share > 0 {
		left = time.Duration(min(float64(time.Since(o.began))*(1-share)/share, float64(9999*time.Hour)))
	}
	return o.progressLine(r, o.totals.transferred.Load(), r.Copied, min(int(100*share), 99), left)
}

func (o *output) progressLine(r event.Reading, files, bytes int64, percent int, clock time.Duration) string {
	rate, unit := float64(r.Copied)/1024/time.Since(o.began).Seconds(), 0
	for ; rate > 1024 && unit < 2; unit++ {
		rate /= 1024
	}
	seconds := int(clock.Seconds())
	line := fmt.Sprintf("%15s %3d%% %7.2f%cB/s %4d:%02d:%02d", o.amount(bytes), percent, rate, "kMG"[unit], seconds/3600, seconds/60%60, seconds%60)
	check := "ir"
	if r.Counted {
		check = "to"
	}
	return fmt.Sprintf("%s (xfr#%d, %s-chk=%d/%d)  ", line, files, check, r.TotalFiles-r.Files, r.TotalFiles)
}
