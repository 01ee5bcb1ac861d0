package event

import (
	"sync"
	"sync/atomic"
)

// Phase is something that a run does beside its main work.
type Phase int

// The phases, in the order in which a display prefers them.
const (
	Reconnecting Phase = iota
	Surveying          // the trees, to learn what would be deleted
	ReadingBack
	Flushing
	Comparing
	Deleting
	Phases
)

// Amount is regular files and their bytes.
type Amount struct{ Files, Bytes int64 }

type counter struct{ files, bytes atomic.Int64 }

func (c *counter) add(files, bytes int64) { c.files.Add(files); c.bytes.Add(bytes) }
func (c *counter) load() Amount           { return Amount{c.files.Load(), c.bytes.Load()} }
func (c *counter) store(a Amount)         { c.files.Store(a.Files); c.bytes.Store(a.Bytes) }

// Meter is shared by a run's workers. A nil Meter counts nothing.
type Meter struct {
	done, worked, total counter
	counted             atomic.Bool // the totals are final
	yield               atomic.Pointer[func()]
	holes               atomic.Int64 // in the total
	copied, reread      atomic.Int64
	surveyed, removed   atomic.Int64
	active              [Phases]atomic.Int32

	mu        sync.Mutex
	large     map[int64]LargeFile // by the order in which they were taken
	taken     int64
	unwritten func(open []LargeFile) int64
	elsewhere Reading // what ShowWork was given
	rounds    int     // that have ended
	resting   bool
}

// Reading is a meter at one moment.
type Reading struct {
	// Files and Bytes have been dealt with, and Worked is those of them that had to be read or written.
	Files, TotalFiles, Bytes, TotalBytes int64
	Worked                               Amount
	Counted                              bool // the totals are final
	// TotalHoles is about how many of the TotalBytes are holes.
	TotalHoles int64
	// Copied is the bytes that were written, and Reread those of the destination that were hashed.
	Copied, Reread int64
	// Surveyed and Removed count entries of any type.
	Surveyed, Removed int64
	In                [Phases]bool

	// Only Inspect fills in the rest.

	// Current is the large file that has been in hand for longest, and InHand the bytes of all those.
	Current LargeFile
	InHand  int64
	// Unwritten is about how many of the Copied bytes have yet to reach the device.
	Unwritten int64
	// Resting says that a watch is between two rounds.
	Resting bool
}

// Add counts files and bytes that have been read.
func (m *Meter) Add(files, bytes int64) {
	if m != nil {
		m.done.add(files, bytes)
		m.worked.add(files, bytes)
	}
}

// Pass counts files and bytes as dealt with, and not as work.
func (m *Meter) Pass(files, bytes int64) {
	if m == nil {
		return
	}
	m.done.add(files, bytes)
	if yield := m.yield.Load(); yield != nil {
		(*yield)()
	}
}

// SetYield has Pass call yield, or with nil, no longer. A count that took equal turns with many workers would end only when they do.
func (m *Meter) SetYield(yield *func()) { m.yield.Store(yield) }

// Copy counts bytes that are being copied.
func (m *Meter) Copy(bytes int64) {
	m.done.bytes.Add(bytes)
	m.worked.bytes.Add(bytes)
	m.copied.Add(bytes)
}

// Reread counts bytes that were read only to be hashed.
func (m *Meter) Reread(bytes int) {
	if m != nil {
		m.reread.Add(int64(bytes))
	}
}

// Survey counts an entry that was looked at before the work began.
func (m *Meter) Survey() {
	if m != nil {
		m.surveyed.Add(1)
	}
}

// Remove counts an entry that is gone.
func (m *Meter) Remove() {
	if m != nil {
		m.removed.Add(1)
	}
}

// Expect counts a regular file that the run has yet to deal with.
func (m *Meter) Expect(bytes, holes int64) {
	m.total.add(1, bytes)
	m.holes.Add(holes)
}

// ExpectNoMore says that the totals are final.
func (m *Meter) ExpectNoMore() { m.counted.Store(true) }

// Enter shows a phase until leave is called.
func (m *Meter) Enter(phase Phase) (leave func()) {
	if m == nil {
		return func() {}
	}
	m.active[phase].Add(1)
	return func() { m.active[phase].Add(-1) }
}

// Read returns the counts so far.
func (m *Meter) Read() Reading {
	done, total := m.done.load(), m.total.load()
	r := Reading{
		Files: done.Files, Bytes: done.Bytes, TotalFiles: max(total.Files, done.Files), TotalBytes: max(total.Bytes, done.Bytes), Counted: m.counted.Load(),
		TotalHoles: m.holes.Load(), Worked: m.worked.load(), Copied: m.copied.Load(), Reread: m.reread.Load(), Surveyed: m.surveyed.Load(), Removed: m.removed.Load(),
	}
	for phase := range Phases {
		r.In[phase] = m.active[phase].Load() > 0
	}
	return r
}

// Inspect is Read with what only a person needs. It may ask the kernel.
func (m *Meter) Inspect() Reading {
	r := m.Read()
	m.mu.Lock()
	r.Current, r.InHand, r.Unwritten, r.Resting = m.elsewhere.Current, m.elsewhere.InHand, m.elsewhere.Unwritten, m.resting
	if m.rounds > 0 { // a later one covers only part of the tree
		r.TotalFiles, r.TotalBytes, r.Counted = r.Files, r.Bytes, false
	}
	open, unwritten := m.largeFiles(), m.unwritten
	m.mu.Unlock()
	for _, file := range open {
		r.Current, r.InHand = open[0], r.InHand+file.Size
	}
	if unwritten != nil {
		r.Unwritten = min(unwritten(open), r.Copied)
	}
	return r
}

// AskUnwritten sets what Inspect calls for Reading.Unwritten, with the large files that are in hand.
func (m *Meter) AskUnwritten(ask func(open []LargeFile) int64) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.unwritten = ask
	}
}

// Round starts the meter afresh for a round of a watch. It rests once end is called.
func (m *Meter) Round() (end func()) {
	if m == nil {
		return func() {}
	}
	m.ShowWork(Reading{})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resting = false
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.resting, m.rounds = true, m.rounds+1
	}
}

// ShowWork makes the meter show the work of a run that takes place elsewhere.
func (m *Meter) ShowWork(r Reading) {
	if m == nil {
		return
	}
	m.done.store(Amount{r.Files, r.Bytes})
	m.worked.store(r.Worked)
	m.copied.Store(r.Copied)
	m.reread.Store(r.Reread)
	m.surveyed.Store(r.Surveyed)
	m.removed.Store(r.Removed)
	for phase, isIn := range r.In {
		var workers int32
		if isIn {
			workers = 1
		}
		m.active[phase].Store(workers)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.elsewhere = r
	clear(m.large) // of a try that was cut short
}

// ShowTotals makes the meter show totals that were counted elsewhere.
func (m *Meter) ShowTotals(r Reading) {
	if m != nil {
		m.total.store(Amount{r.TotalFiles, r.TotalBytes})
		m.holes.Store(r.TotalHoles)
		m.counted.Store(r.Counted)
	}
}
