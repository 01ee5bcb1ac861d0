package protocol

import (
	"errors"
	"slices"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/wire"
	"ringsync/internal/wording"
)

// These messages tell the client what a run on the server does.

// codeChoice writes a value as its position in a list.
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
	codeWhole(c, a)
	c.Require(a.Verb >= 0 && a.Verb <= event.SkipSize && meta.TypeOf(uint32(a.Type)) == a.Type && a.Removal.Depth >= 0, "an action is of an unknown kind")
}

// Start is what rsync's operands mean.
type Start struct{ Start event.Start }

func (*Start) kind() byte           { return kindStart }
func (m *Start) code(c *wire.Codec) { codeWhole(c, &m.Start) }

// Finding is what a verification has found.
type Finding struct{ Finding compare.Finding }

func (*Finding) kind() byte { return kindFinding }

func (m *Finding) code(c *wire.Codec) {
	f := &m.Finding
	codeWithError(c, f, &f.Err)
	f.Detail = printable(c, f.Detail)
	c.Require(slices.Contains([]compare.Kind{compare.Differs, compare.Missing, compare.Extra, compare.Failed}, f.Kind), "a finding is of an unknown kind")
	c.Require((f.Kind == compare.Failed) == (f.Err != nil), "a failure has no cause")
}

// codeWithError is codeWhole for a value that holds an error, which is not plain data.
func codeWithError[T any](c *wire.Codec, value *T, err *error) {
	held := *err
	*err = nil
	codeWhole(c, value)
	*err = held
	codeError(c, err)
}

// printable is for a peer's text that is printed as it is.
func printable(c *wire.Codec, words string) string {
	if !c.IsReading() {
		return words
	}
	return text.Error(errors.New(words))
}

// Warning is read with its Sentence.
type Warning struct{ Problem problem.Problem }

func (*Warning) kind() byte           { return kindWarning }
func (m *Warning) code(c *wire.Codec) { codeWarning(c, &m.Problem) }

func codeWarning(c *wire.Codec, p *problem.Problem) {
	if !c.IsReading() {
		p.Sentence = wording.Sentence(p)
	}
	codeWithError(c, p, &p.Err)
	p.Sentence = printable(c, p.Sentence)
	c.Require(p.Role >= 0 && p.Role <= problem.ComparedReference, "a warning is of an unknown kind")
	c.Require(p.Sentence != "", "a warning has no words")
}

// Failure is an entry that failed, or the reason why the run stops.
type Failure struct{ Err error }

func (*Failure) kind() byte { return kindFailure }

func (m *Failure) code(c *wire.Codec) {
	codeError(c, &m.Err)
	c.Require(m.Err != nil, "a failure has no cause")
}

// Stop asks the server to end its run cleanly, and send the Result.
type Stop struct {
	// Complete tells a sender that its receiver has been through all of the walk, with no failure.
	Complete bool
}

func (*Stop) kind() byte           { return kindStop }
func (m *Stop) code(c *wire.Codec) { c.Flags(&m.Complete) }

// Progress has the work done if the server receives, the totals if it sends, and both if it has the only tree.
type Progress struct{ Reading event.Reading }

func (*Progress) kind() byte { return kindProgress }

func (m *Progress) code(c *wire.Codec) { codeWhole(c, &m.Reading) }

// Result is the server's last message of a task. A server that sends has one only if it refuses, or stays.
type Result struct {
	op.Result
	Err error
	// Dest is the directory that was written to, if the task said Stay.
	Dest meta.Signature
	// Private says that the lines of Hash tell of files which not everybody may read.
	Private bool
}

func (*Result) kind() byte { return kindResult }

func (m *Result) code(c *wire.Codec) {
	report := &m.Snapshot
	report.Verdicts = report.Verdicts[:min(len(report.Verdicts), wire.MaxItems)]
	codeWithError(c, m, &m.Err)
	c.Require(m.Began || m.Err != nil, "a refusal has no reason")
	c.Require(m.Summary.Failed >= 0 && !slices.ContainsFunc(m.Summary.Busy, func(path string) bool { return !IsPath(path) }), "a summary is out of range")
	c.Require(report.Made.State == "" || isPrintable(report.Made), "a snapshot is described wrongly")
	for _, held := range report.Held {
		c.Require(isPrintable(held.Snapshot), "a snapshot is described wrongly")
	}
	for _, verdict := range report.Verdicts {
		c.Require(isPrintable(verdict.Snapshot), "a snapshot is described wrongly")
		for i, reason := range verdict.Reasons {
			verdict.Reasons[i] = printable(c, reason)
		}
	}
}

// SnapshotLine is what an operation on snapshots lists or finds.
type SnapshotLine struct{ Line snapshot.Line }

func (*SnapshotLine) kind() byte { return kindSnapshot }

func (m *SnapshotLine) code(c *wire.Codec) {
	codeWhole(c, &m.Line)
	var named []snapshot.Snapshot
	switch line := m.Line; {
	case line.Listed != nil:
		named = append(named, line.Listed.Snapshot)
	case line.Version != nil:
		named = append(named, line.Version.First, line.Version.In)
	case line.Recorded != nil:
		named = append(named, *line.Recorded)
	case line.Fault != nil:
		named, line.Fault.Detail = line.Fault.In, printable(c, line.Fault.Detail)
		kinds := []snapshot.Kind{snapshot.Damaged, snapshot.Missing, snapshot.Added, snapshot.IndexDamaged, snapshot.IndexMissing}
		c.Require(slices.Contains(kinds, line.Fault.Kind), "a fault is of an unknown kind")
	}
	c.Require(len(named) > 0 && !slices.ContainsFunc(named, func(s snapshot.Snapshot) bool { return !isPrintable(s) }), "a snapshot is described wrongly")
}

func isPrintable(s snapshot.Snapshot) bool {
	_, err := s.Time.MarshalText()
	return err == nil && slices.Contains([]snapshot.State{snapshot.Clean, snapshot.Failed, snapshot.Unfinished, snapshot.Removing}, s.State)
}
