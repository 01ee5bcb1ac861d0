package job

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// CountAhead finds the totals with a walk of its own, since a run's walk is
// only ever a little ahead of its copying. It rests thirty times as long as it
// works, so it finishes early where files are large or the disk is slow, and
// costs little where they are not.
func CountAhead(ctx context.Context, m *event.Meter, root string, selection walk.Options) {
	const stint, rest = time.Millisecond, 30
	selection.Opened = nil
	since := time.Now()
	err := walk.Each(ctx, root, selection, 1, func(_ string, st *unix.Stat_t, _ error) {
		if st != nil && fsx.IsRegular(st) {
			m.Expect(st.Size)
		}
		if worked := time.Since(since); worked > stint {
			select {
			case <-ctx.Done():
			case <-time.After(min(worked, 3*stint) * rest): // longer than that, it was waiting and not working
			}
			since = time.Now()
		}
	})
	if err == nil {
		m.ExpectNoMore()
	}
}
