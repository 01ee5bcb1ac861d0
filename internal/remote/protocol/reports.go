package protocol

import (
	"errors"
	"slices"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/wire"
	"ringsync/internal/tree/operand"
)

// These messages tell the client what a run on the server does.

// codeChoice writes a value as its position in a list, which may only grow at its end.
func codeChoice[T comparable](c *wire.Codec, field *T, known ...T) {
	position := slices.Index(known, *field)
	wire.Number(c, &position)
	c.Require(position < len(known), "a value is of an unknown kind")
	if c.IsReading() && c.Err() == nil {
		*field = known[position]
	}
}

// Action is a change to the destination.
type Action struct{ Action event.Action }

func (*Action) kind() byte { return kindAction }

func (m *Action) code(c *wire.Codec) {
	a := &m.Action
	codeChoice(c, &a.Verb, event.Copy, event.Mkdir, event.Symlink, event.Mknod, event.Link, event.Repair,
		event.Backup, event.Delete, event.SkipMount, event.SkipType, event.NotEmpty, event.Move,
		event.Current, event.SkipNewer, event.SkipExisting, event.SkipNew, event.SkipSize)
	c.String(&a.Path)
	wire.Number(c, &a.Type)
	wire.Number(c, &a.Size)
	c.String(&a.LinkTarget)
	c.String(&a.LinkedTo)
	isExplained, hasSource, hasLeader := a.Change != plan.Change{}, a.Source != meta.Stat{}, a.Leader.Path != ""
	isBelow := a.Removal.Depth > 0
	c.Flags(&a.FromSnapshot, &isExplained, &hasSource, &hasLeader, &a.Leader.WasSame, &isBelow, &a.Removal.InTheWay)
	if isExplained {
		codeChange(c, &a.Change)
	}
	if hasSource {
		inode := plan.Inode{Stat: a.Source}
		codeInode(c, &inode, &meta.Stat{})
		a.Source = inode.Stat
	}
	if hasLeader {
		c.String(&a.Leader.Path)
		codeChange(c, &a.Leader.Change)
	}
	if isBelow {
		wire.Number(c, &a.Removal.Depth)
	}
}

func codeChange(c *wire.Codec, change *plan.Change) {
	c.Flags(&change.Size, &change.Content, &change.OldIsNewer)
	codeChoice(c, &change.Basis, plan.NoCopy, plan.InDest, plan.InSnapshot)
	wire.Number(c, &change.Aspects)
	wire.Number(c, &change.OldType)
	wire.Number(c, &change.OldSize)
	wire.Number(c, &change.OldSetID)
}

// Arrival is an entry whose copy is right.
type Arrival struct{ Arrival event.Arrival }

func (*Arrival) kind() byte { return kindArrival }

func (m *Arrival) code(c *wire.Codec) {
	a := &m.Arrival
	inode := plan.Inode{Stat: a.Stat}
	codePath(c, &a.Path)
	codeInode(c, &inode, &meta.Stat{})
	c.Flags(&a.WasThere, &a.InView)
	a.Stat = inode.Stat
}

// Finding is what a verification has found.
type Finding struct{ Finding compare.Finding }

func (*Finding) kind() byte { return kindFinding }

func (m *Finding) code(c *wire.Codec) {
	f := &m.Finding
	codeChoice(c, &f.Kind, compare.Differs, compare.Missing, compare.Extra, compare.Failed)
	c.String(&f.Path)
	codeWords(c, &f.Detail)
	codeError(c, &f.Err)
	c.Require(f.Kind != compare.Failed || f.Err != nil, "a failure has no cause")
}

// codeWords is for text that is printed as it is.
func codeWords(c *wire.Codec, words *string) {
	c.String(words)
	if c.IsReading() {
		*words = text.Error(errors.New(*words))
	}
}

// Warning is read with its Sentence, and with no more particulars than tell one warning from another.
type Warning struct{ Problem problem.Problem }

func (*Warning) kind() byte           { return kindWarning }
func (m *Warning) code(c *wire.Codec) { codeWarning(c, &m.Problem) }

func codeWarning(c *wire.Codec, p *problem.Problem) {
	if !c.IsReading() {
		p.Sentence = wording.Sentence(p)
	}
	codeProblem(c, &p.Code)
	c.String(&p.Path)
	wire.Number(c, &p.Aspects)
	codeWords(c, &p.Sentence)
	c.Require(p.Sentence != "", "a warning has no words")
}

// Failure is an entry that failed, or the reason why the run stops.
type Failure struct{ Err error }

func (*Failure) kind() byte { return kindFailure }

func (m *Failure) code(c *wire.Codec) {
	codeError(c, &m.Err)
	c.Require(m.Err != nil, "a failure has no cause")
}

// Question asks the user whether to go on.
type Question struct{ Doubt problem.Problem }

func (*Question) kind() byte           { return kindQuestion }
func (m *Question) code(c *wire.Codec) { codeWarning(c, &m.Doubt) }

// Decision answers a Question.
type Decision struct{ GoOn bool }

func (*Decision) kind() byte           { return kindDecision }
func (m *Decision) code(c *wire.Codec) { c.Flags(&m.GoOn) }

// Stop asks the server to end its run cleanly, and send the Result.
type Stop struct{}

func (*Stop) kind() byte       { return kindStop }
func (*Stop) code(*wire.Codec) {}

// Progress has the work done if the server receives, and the totals if it sends.
type Progress struct{ Reading event.Reading }

func (*Progress) kind() byte { return kindProgress }

func (m *Progress) code(c *wire.Codec) {
	r := &m.Reading
	for _, count := range []*int64{&r.Files, &r.Bytes, &r.Moved, &r.Reread, &r.TotalFiles, &r.TotalBytes} {
		wire.Offset(c, count, 0)
	}
	c.Flags(&r.Counted, &r.In[event.Flushing], &r.In[event.Verifying], &r.In[event.Deleting])
}

// Result is the server's last message of a task. A server that sends has one only if it refuses.
type Result struct {
	// Began is false for a refusal.
	Began   bool
	Err     error
	Synced  event.Summary
	Checked compare.Summary
	// Dest is the directory that was written to, if the task said Stay.
	Dest operand.Identity
	// Snapshot is set if the task was one.
	Snapshot snapshot.Report
}

func (*Result) kind() byte { return kindResult }

func (m *Result) code(c *wire.Codec) {
	s, v := &m.Synced, &m.Checked
	c.Flags(&m.Began, &s.Changed, &s.Stopped, &s.MayPass, &s.MissedNames, &s.Durable, &s.KnowsFree)
	codeError(c, &m.Err)
	for _, count := range []*int64{
		&s.Files, &s.Bytes, &s.Unchanged, &s.Replaced, &s.Deleted, &s.Spared, &s.Linked, &s.Verified, &s.Vanished, &s.Grown, &s.Failed,
		&v.Files, &v.Bytes, &v.Differing, &v.Missing, &v.Extra, &v.Failed, &s.Moved, &s.Reused,
	} {
		wire.Number(c, count)
	}
	wire.List(c, &s.Busy, func(path *string) { codePath(c, path) })
	codeIdentity(c, &m.Dest)
	if s.KnowsFree {
		wire.Number(c, &s.Free)
	}
	codeSnapshotReport(c, &m.Snapshot)
	c.Require(m.Began || m.Err != nil, "a refusal has no reason")
}

func codeIdentity(c *wire.Codec, id *operand.Identity) {
	codeID(c, &id.ID)
	codeTime(c, &id.Born, meta.Time{})
}
