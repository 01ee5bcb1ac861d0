package flush

import (
	"time"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
)

// How many flushes are under way at once: enough to share a journal's commits, or to hide the trips to a server.
const (
	LocalWidth = 16
	FarWidth   = 64
)

// cost is that of a batch's flush. written is all that the devices took during a syncfs, other programs' data included.
type cost struct {
	time    time.Duration
	written int64
}

// commit flushes a batch, and then gives it its names. crowded says that a limit on descriptors has kept it small.
func (f *Flusher) commit(items []Item, crowded bool) (took cost) {
	start, files := time.Now(), map[*volume.Volume]int{}
	for _, item := range items {
		files[item.Volume] += item.Files
	}
	flushWidth, nameWidth := LocalWidth, fsx.DefaultJobs()
	synced := map[*volume.Volume]bool{}
	var failure error
	for v, count := range files {
		if !v.Kind.IsNative() {
			flushWidth, nameWidth = FarWidth, FarWidth
		}
		if count > Few || crowded && count > LocalWidth {
			v.GoWhole()
		}
		if synced[v] = v.IsWhole(); synced[v] {
			before := fsx.WrittenTo(v.Device)
			if err := f.Log.Step(event.FlushContent, "syncfs", v.Sync); err != nil {
				failure = err
			}
			took.written += fsx.WrittenTo(v.Device) - before
		}
	}

	type file struct {
		of Waiter
		i  int
	}
	var each []file
	for _, item := range items {
		if !synced[item.Volume] && len(items)+item.Files > 2 {
			item.Waiter.StartWriting()
		}
		if !synced[item.Volume] || !item.Volume.SyncVouches() || item.Alone {
			for i := range item.Files {
				each = append(each, file{item.Waiter, i})
			}
		}
	}
	f.Spread(len(each), flushWidth, func(i int) { each[i].of.FlushFile(each[i].i) })
	took.time = time.Since(start)

	f.Spread(len(items), nameWidth, func(i int) { items[i].Waiter.TakeName() })
	f.Check(f.Root, failure) // last, since a run that has stopped names no more failures
	return took
}
