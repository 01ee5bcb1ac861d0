package record

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// The bounds of a history. Past them, spans are joined and the oldest of the rest are dropped.
const (
	mostSources, mostRuns, mostCopied = 16, 256, 2048
	mostStanding, mostViews           = 10_000, 4
)

// history is what tells copies from saved work. plan.History explains the fields.
type history struct {
	Since    plan.Instant `cbor:"since"`
	Sources  []feeder     `cbor:"sources"` // the latest first, as are the views
	Copied   plan.Spans   `cbor:"copied"`
	Standing []uint64     `cbor:"standing"`
	Views    []uint64     `cbor:"views"`
	Carried  Carried      `cbor:"carried"`
	// Disks is DiskMarks, by hashes of the paths.
	Disks map[uint64]uint64 `cbor:"disks,omitempty"`
}

// feeder is a source that has been synced here.
type feeder struct {
	Tree Tree       `cbor:"tree"`
	Runs plan.Spans `cbor:"runs"`
	// Running is the start of a run that has not ended.
	Running plan.Instant `cbor:"running"`
	// Wholes is the keys of the larger syncs of which its runs would be a part.
	Wholes []uint64 `cbor:"wholes,omitempty"`
}

// Tree identifies a directory, or one file, by hashes of its machine's name and its real path, and by its directory's inode.
type Tree struct {
	Machine uint64 `cbor:"machine"`
	Path    uint64 `cbor:"path"`
	Inode   uint64 `cbor:"inode"`
}

func treeAt(realDir, file string) Tree {
	machine, _ := os.Hostname()
	st, _ := fsx.Path(realDir).Describe()
	return Tree{xxh3.HashString(machine), hashOfPath(realDir, file), st.ID.Ino ^ xxh3.HashString(file)}
}

func hashOfPath(realDir, file string) uint64 { return xxh3.HashString(realDir + "\x00" + file) }

func (t Tree) is(other Tree) bool { return t.Machine == other.Machine && t.Path == other.Path }

// isAkinTo holds for a renamed directory, a filesystem's snapshot, or a container that has a new name each time.
func (t Tree) isAkinTo(other Tree) bool { return t.Path == other.Path || t.Inode == other.Inode }

// Carried is the last run that left a true copy of all that it selected.
type Carried struct {
	From Tree `cbor:"from"`
	// Rules is a hash of the selection, or 0 for everything.
	Rules uint64 `cbor:"rules"`
	// Start is by the clock of From.
	Start plan.Instant `cbor:"start"`
	// Born is the birth of From, which tells disks that take turns at one path.
	Born plan.Instant `cbor:"born,omitempty"`
}

// Provenance is what a source's machine tells the destination's, before anything is listed.
type Provenance struct {
	Tree Tree
	Born plan.Instant
	// Now is by the clock that dates files, and Clock by the exact one.
	Now, Clock plan.Instant
	// Carried is from the history that the source has as a destination.
	Carried Carried
	// Above is the directories that hold it, the nearest first.
	Above []Ancestor
}

// ProvenanceOf describes a source on this machine. file is set if it is one file in the directory.
func ProvenanceOf(realDir, file string) Provenance {
	o := Provenance{Tree: treeAt(realDir, file), Now: plan.InstantOf(fsx.Now()), Born: birthOf(realDir), Clock: Clock(), Above: ancestorsOf(realDir)}
	isInside := func(path string) bool { _, inside := fsx.Within(realDir, path); return inside && file == "" }
	o.Carried = readHistory(existingFiles(realDir, isInside)).Carried
	return o
}

// Holds reports whether an absolute path lies in the source, by its text.
func (o *Provenance) Holds(path string) bool {
	return slices.ContainsFunc(ancestorsOf(filepath.Clean(path)), func(above Ancestor) bool { return above.Path == o.Tree.Path })
}

// IsOnThisMachine goes by the machine's name.
func (o *Provenance) IsOnThisMachine() bool { return o.Tree.Machine == treeAt("/", "").Machine }

func birthOf(realDir string) plan.Instant {
	return plan.InstantOf(operand.Identify(fsx.Path(realDir)).Born)
}

// Clock reads the exact clock.
func Clock() plan.Instant { return plan.Instant(time.Now().UnixNano()) }

// Subject is what a run is about.
type Subject struct {
	Source Provenance
	// SourceAhead is by how much its clock is.
	SourceAhead plan.Instant
	// Dest is a real path. If it is empty, nothing is known and nothing is stored.
	Dest string
	// Rules is as in Carried, and Keeping a hash of what is kept of each entry.
	Rules, Keeping uint64
	// Several is zero unless the sources land under their own names.
	Several Several
	// ReadOnly is for a dry run.
	ReadOnly bool
	// IsInTrees reports a real path that the run reads or writes.
	IsInTrees func(realPath string) bool
}

// Memory is one run's use of the history. Any goroutine may use it between Recall and End.
type Memory struct {
	plan.History
	subject Subject
	files   files           // empty if nothing is stored
	shared  files           // has the runs, copies and conflicts: the same, or those of a destination that holds this one
	feeders []Tree          // the source, as shared knows it, or the trees of several
	byTree  []*plan.History // set if those are more than one
	start   plan.Instant
	view    uint64
	seen    []uint64

	mu        sync.Mutex
	journal   *os.File
	copied    map[plan.Instant]bool
	conflicts map[uint64]bool // false once it is settled
	adopted   []plan.Span
	entered   []*Dir
	hasGaps   bool
}

// Recall reads the history, and marks a run as under way. It comes before the first change to an entry.
func Recall(s Subject) *Memory {
	m := &Memory{subject: s, start: plan.InstantOf(fsx.Now()), copied: map[plan.Instant]bool{}, conflicts: map[uint64]bool{}}
	m.SourceAhead = s.SourceAhead
	if s.Dest == "" {
		return m
	}
	var stored history
	isFirst := false
	from := existingFiles(s.Dest, s.IsInTrees)
	shared, feeder := files(""), s.Source.Tree
	if len(s.laterTrees()) == 0 {
		shared, feeder = enclosing(&s, from)
	}
	m.feeders = append([]Tree{feeder}, s.laterTrees()...)
	var earlier inheritance
	begin := func(h *history) {
		if h.Since == 0 {
			earlier = inherit(&s)
			*h = earlier.history
		}
		if isFirst = h.begin(m.start, m.feeders...); shared == "" {
			h.Sources[0].Wholes = wholesOf(&s)
		}
		stored = *h
	}
	if s.ReadOnly {
		begin(new(readHistory(cmp.Or(shared, from))))
	} else {
		m.files = filesBeside(fileFor(s.Dest, s.IsInTrees))
		from = m.files
		m.shared = cmp.Or(shared, m.files)
		m.shared.update(begin)
		earlier.handOver()
	}
	if m.adopt(&stored); isFirst {
		m.Since = Clock() // nothing that is there was saved after a run, even within the same tick
	}
	if back := s.Source.Carried; back.From.is(treeAt(s.Dest, "")) && back.Born == birthOf(s.Dest) && (back.Rules == 0 || back.Rules == s.Rules) && len(s.laterTrees()) == 0 {
		m.Carried = back.Start
	}
	m.view = viewOf(&s, operand.Identify(fsx.Path(s.Dest)))
	if last := cmp.Or(earlier.renamed, from).readView(m.view); last.Pass.Start <= m.start && last.Pass.SourceStart <= s.Source.Now { // or a clock went back
		m.Last, m.seen = last.Pass, last.dirs()
	}
	if len(m.feeders) > 1 {
		m.adoptSeveral(&stored)
	}
	return m
}

// begin puts the sources first. A run that was killed may have written until now.
func (h *history) begin(now plan.Instant, sources ...Tree) (isFirst bool) {
	if isFirst = h.Since == 0; isFirst || h.Since > now {
		h.Since = now
	}
	for i := range h.Sources {
		if f := &h.Sources[i]; f.Running != 0 {
			f.Runs, f.Running = f.Runs.With(mostRuns, plan.Span{min(f.Running, now), now}), 0
		}
	}
	most := max(len(h.Sources), mostSources-1+len(sources)) // a run with one source must not push out those of a run with many
	own := make([]feeder, len(sources))
	for i, source := range sources {
		if at := h.find(source); at >= 0 {
			own[i] = h.Sources[at]
			h.Sources = slices.Delete(h.Sources, at, at+1)
		}
		own[i].Tree, own[i].Running = source, now
	}
	h.Sources = append(own, h.Sources[:min(len(h.Sources), most-len(own))]...)
	return isFirst
}

func (h *history) find(source Tree) int {
	return slices.IndexFunc(h.Sources, func(f feeder) bool { return f.Tree.is(source) })
}

func (m *Memory) adopt(h *history) {
	if len(h.Sources) == 0 {
		return
	}
	own := &h.Sources[0]
	m.Since, m.Runs, m.Copied, m.Standing = h.Since, own.Runs, h.Copied, map[uint64]bool{}
	m.OtherRuns = h.foreignRuns([]Tree{own.Tree}, own.Runs)
	for _, stamp := range h.Standing {
		m.Standing[stamp] = true
	}
}

// Start is when the run began.
func (m *Memory) Start() plan.Instant { return m.start }

// WantsCopy reports whether NoteCopy could matter for this mtime. The margin is for times that shift, and for what a first run finds.
func (m *Memory) WantsCopy(mtime meta.Time) bool {
	const day = plan.Instant(24 * time.Hour)
	at := plan.InstantOf(mtime)
	return m.files != "" && at >= m.Since-day && !m.Copied.Has(at)
}

// NoteCopy stores the mtime of a copy that could pass for saved work. It does so at once, since the run may be killed.
func (m *Memory) NoteCopy(mtime meta.Time) {
	at := plan.InstantOf(mtime)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files != "" && !m.copied[at] {
		m.copied[at] = true
		m.appendToJournal(isCopy, uint64(at))
	}
}

// NoteAdopted has a true copy that another program has made count as this source's own.
func (m *Memory) NoteAdopted(born meta.Time) {
	at := plan.InstantOf(born)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.adopted = append(m.adopted, plan.Span{at, at}); len(m.adopted) > 4*mostRuns {
		m.adopted = plan.Spans{}.With(mostRuns, m.adopted...)
	}
}

// NoteConflict has a file stay in conflict, whatever happens to its source.
func (m *Memory) NoteConflict(name string, st *meta.Stat) {
	stamp := plan.Stamp(name, st)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conflicts[stamp] = true; m.files != "" && !m.Standing[stamp] {
		m.appendToJournal(isConflict, stamp)
	}
}

// NoteSettled ends the conflict of a file, if it has one.
func (m *Memory) NoteSettled(name string, st *meta.Stat) {
	if m.Stands(name, st) {
		m.mu.Lock()
		defer m.mu.Unlock()
		stamp := plan.Stamp(name, st)
		if _, met := m.conflicts[stamp]; !met { // a twin in another directory may still have one
			m.conflicts[stamp] = false
		}
	}
}

// Ending is how far a run came.
type Ending struct {
	// Changed says that it wrote something, and LastChange, if it is known, is a time after all that.
	Changed    bool
	LastChange time.Time
	// Whole says that it compared all that is selected, and that no flush failed.
	Whole bool
}

// End stores what the run has learned.
func (m *Memory) End(e Ending) {
	if m.files == "" {
		return
	}
	if m.journal != nil {
		_ = m.journal.Close()
	}
	if e.LastChange.IsZero() {
		e.LastChange = time.Now()
	}
	if e.Changed {
		awaitTickAfter(e.LastChange)
	}
	end, isWhole := plan.Instant(e.LastChange.UnixNano()), e.Whole && !m.hasGaps
	dirs, allSettled := m.dirsSeen()
	if isWhole {
		m.files.writeView(m.view, plan.Pass{SourceStart: m.subject.Source.Now, Start: m.start, End: end}, dirs)
	}
	noteRun := func(h *history) {
		for _, tree := range m.feeders {
			i := h.find(tree)
			if i < 0 {
				continue
			}
			own := &h.Sources[i]
			if own.Running == m.start {
				own.Running = 0
			}
			own.Runs = own.Runs.With(mostRuns, m.adopted...)
			if e.Changed {
				own.Runs = own.Runs.With(mostRuns, plan.Span{min(m.start, end), end})
			}
		}
		h.Standing = slices.DeleteFunc(h.Standing, func(stamp uint64) bool { stands, met := m.conflicts[stamp]; return met && !stands })
	}
	if m.shared != m.files {
		m.shared.update(noteRun)
	}
	m.files.update(func(h *history) {
		noteRun(h)
		if isWhole && allSettled {
			h.Carried = Carried{From: m.subject.Source.Tree, Rules: m.subject.Rules ^ m.subject.Several.Names, Start: m.subject.Source.Now, Born: m.subject.Source.Born}
			if e.Changed { // so the clock that dates files has moved on
				h.Carried.Start = m.subject.Source.Clock
			}
		}
		if isWhole {
			h.Views = append([]uint64{m.view}, slices.DeleteFunc(h.Views, func(view uint64) bool { return view == m.view })...)
			for ; len(h.Views) > mostViews; h.Views = h.Views[:len(h.Views)-1] {
				_ = os.Remove(m.files.view(h.Views[len(h.Views)-1]))
			}
		}
	})
}
