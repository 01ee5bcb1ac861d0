// Package progress counts how far a run has come, and draws that on one line.
package progress

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/walk"
)

// Phase is something that a run does beside copying.
type Phase int

// The phases, in the order in which a display prefers them.
const (
	Flushing Phase = iota
	Verifying
	Deleting
	phases
)

// Meter is shared by a run's workers. A nil Meter counts nothing.
type Meter struct {
	files, bytes           atomic.Int64 // dealt with, copied or not
	totalFiles, totalBytes atomic.Int64
	counted                atomic.Bool // the totals are final
	moved, reread          atomic.Int64
	active                 [phases]atomic.Int32
}

// Add counts regular files and bytes that have been dealt with.
func (m *Meter) Add(files, bytes int64) {
	if m != nil {
		m.files.Add(files)
		m.bytes.Add(bytes)
	}
}

// Move counts bytes that are being copied.
func (m *Meter) Move(bytes int64) {
	m.bytes.Add(bytes)
	m.moved.Add(bytes)
}

// Reading is a meter at one moment.
type Reading struct {
	Files, TotalFiles, Bytes, TotalBytes, Moved int64
	Counted                                     bool // the totals are final
}

// Read returns the counts so far.
func (m *Meter) Read() Reading {
	r := Reading{Files: m.files.Load(), Bytes: m.bytes.Load(), Moved: m.moved.Load(), Counted: m.counted.Load()}
	r.TotalFiles, r.TotalBytes = max(m.totalFiles.Load(), r.Files), max(m.totalBytes.Load(), r.Bytes)
	return r
}

// Reread counts bytes that were read only to be hashed.
func (m *Meter) Reread(bytes int) {
	if m != nil {
		m.reread.Add(int64(bytes))
	}
}

// Enter shows a phase until leave is called.
func (m *Meter) Enter(phase Phase) (leave func()) {
	if m == nil {
		return func() {}
	}
	m.active[phase].Add(1)
	return func() { m.active[phase].Add(-1) }
}

// CountAhead finds the totals with a walk of its own, since a run's walk is
// only ever a little ahead of its copying. It rests thirty times as long as it
// works, so it finishes early where files are large or the disk is slow, and
// costs little where they are not.
func (m *Meter) CountAhead(ctx context.Context, root string, selection walk.Options) {
	const stint, rest = time.Millisecond, 30
	selection.Opened = nil
	since := time.Now()
	err := walk.Each(ctx, root, selection, 1, func(_ string, st *unix.Stat_t, _ error) {
		if st != nil && fsx.IsRegular(st) {
			m.totalFiles.Add(1)
			m.totalBytes.Add(st.Size)
		}
		if worked := time.Since(since); worked > stint {
			select {
			case <-ctx.Done():
			case <-time.After(min(worked, 3*stint) * rest): // longer than that, it was waiting and not working
			}
			since = time.Now()
		}
	})
	m.counted.Store(err == nil)
}
