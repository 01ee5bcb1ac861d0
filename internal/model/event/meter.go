package event

import "sync/atomic"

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
	copied, reread         atomic.Int64
	active                 [phases]atomic.Int32
}

// Add counts regular files and bytes that have been dealt with.
func (m *Meter) Add(files, bytes int64) {
	if m != nil {
		m.files.Add(files)
		m.bytes.Add(bytes)
	}
}

// Copy counts bytes that are being copied.
func (m *Meter) Copy(bytes int64) {
	m.bytes.Add(bytes)
	m.copied.Add(bytes)
}

// Expect counts a regular file that the run has yet to deal with.
func (m *Meter) Expect(bytes int64) {
	m.totalFiles.Add(1)
	m.totalBytes.Add(bytes)
}

// ExpectNoMore says that the totals are final.
func (m *Meter) ExpectNoMore() { m.counted.Store(true) }

// IsIn reports whether any worker is in the phase.
func (m *Meter) IsIn(phase Phase) bool { return m.active[phase].Load() > 0 }

// Reading is a meter at one moment.
type Reading struct {
	Files, TotalFiles, Bytes, TotalBytes, Copied, Reread int64
	Counted                                              bool // the totals are final
	In                                                   [phases]bool
}

// Read returns the counts so far.
func (m *Meter) Read() Reading {
	r := Reading{Files: m.files.Load(), Bytes: m.bytes.Load(), Copied: m.copied.Load(), Reread: m.reread.Load(), Counted: m.counted.Load()}
	r.TotalFiles, r.TotalBytes = max(m.totalFiles.Load(), r.Files), max(m.totalBytes.Load(), r.Bytes)
	for phase := range phases {
		r.In[phase] = m.IsIn(phase)
	}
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

// ShowWork makes the meter show the work of a run that takes place elsewhere.
func (m *Meter) ShowWork(r Reading) {
	if m == nil {
		return
	}
	m.files.Store(r.Files)
	m.bytes.Store(r.Bytes)
	m.copied.Store(r.Copied)
	m.reread.Store(r.Reread)
	for phase, active := range r.In {
		m.active[phase].Store(0)
		if active {
			m.active[phase].Store(1)
		}
	}
}

// ShowTotals makes the meter show totals that were counted elsewhere.
func (m *Meter) ShowTotals(r Reading) {
	if m == nil {
		return
	}
	m.totalFiles.Store(r.TotalFiles)
	m.totalBytes.Store(r.TotalBytes)
	m.counted.Store(r.Counted)
}
