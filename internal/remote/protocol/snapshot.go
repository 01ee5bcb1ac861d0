package protocol

import (
	"bytes"
	"time"

	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/wire"
)

// IsSnapshot reports a task whose Dest is a directory of snapshots.
func (t *Task) IsSnapshot() bool { return t.Snapshot.Source != "" }

// snapshotSetting makes the receiver keep a snapshot, in place of a sync.
func (t *Task) snapshotSetting() setting {
	return setting{"snapshot", t.IsSnapshot(), func(c *wire.Codec) {
		opts, keep := &t.Snapshot, &t.Snapshot.Keep
		codeWords(c, &opts.Source)
		c.Require(t.IsSnapshot(), "a snapshot has no source")
		c.Flags(&opts.NewSource)
		for _, count := range []*int{&keep.Last, &keep.Daily, &keep.Weekly, &keep.Monthly, &keep.Yearly} {
			wire.Number(c, count)
		}
	}}
}

// snapshotTag starts a report. Any other bytes at the end of a Result are a later release's.
const snapshotTag = "snapshot"

// codeSnapshotReport ends the Result of a snapshot. That of any other task has no such field.
func codeSnapshotReport(c *wire.Codec, report *snapshot.Report) {
	tag := []byte(snapshotTag)
	if c.IsReading() && !bytes.HasPrefix(c.Bytes(), tag) || !c.IsReading() && report.Made.State == "" {
		return
	}
	c.Fixed(tag)
	codeSnapshot(c, &report.Made)
	report.Verdicts = report.Verdicts[:min(len(report.Verdicts), wire.MaxItems)]
	wire.List(c, &report.Verdicts, func(v *snapshot.Verdict) {
		codeSnapshot(c, &v.Snapshot)
		wire.List(c, &v.Reasons, func(reason *string) { codeWords(c, reason) })
	})
}

func codeSnapshot(c *wire.Codec, s *snapshot.Snapshot) {
	codeChoice(c, &s.State, snapshot.Clean, snapshot.Failed, snapshot.Unfinished, snapshot.Removing)
	spelled := s.Time.Format(time.RFC3339)
	c.String(&spelled)
	if c.IsReading() {
		var err error
		if s.Time, err = time.Parse(time.RFC3339, spelled); err == nil {
			_, err = s.Time.MarshalText() // which is stricter, and is how it will be printed
		}
		c.Require(err == nil, "a snapshot has a bad time")
	}
}
