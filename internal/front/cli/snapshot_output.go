package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ringsync/internal/model/text"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/sys/fsx"
)

// snapshotRecord is a line about one snapshot. docs/snapshots.md describes its fields.
type snapshotRecord struct {
	Type    string         `json:"type"`
	Action  string         `json:"action"`
	Name    string         `json:"name"`
	Time    time.Time      `json:"time"`
	State   snapshot.State `json:"state"`
	Latest  bool           `json:"latest,omitempty"`
	Reasons []string       `json:"reasons,omitempty"`

	line string
}

// Text returns the line for people.
func (r snapshotRecord) Text() string { return r.line }

func newSnapshotRecord(action string, s snapshot.Snapshot, line string) snapshotRecord {
	return snapshotRecord{Type: "snapshot", Action: action, Name: s.Name(), Time: s.Time, State: s.State, line: line}
}

func (t *terminal) printSnapshots(listing snapshot.Listing) {
	for _, s := range listing.Snapshots {
		r := newSnapshotRecord("list", s, fmt.Sprintf("%-29s  %s  %s", s.Name(), s.Time.Format("Mon 2006-01-02 15:04 -0700"), s.State))
		if r.Latest = s.Name() == listing.Latest; r.Latest {
			r.line += ", latest"
		}
		t.printResult(r)
	}
}

func (o *options) printSnapshotReport(report snapshot.Report) {
	term, dest, made, removed := o.term, o.req.Dest(), "made ", "removed "
	dir := dest.Host.Spelled + cmp.Or(string(dest.Path), ".")
	if o.req.Write.DryRun {
		made, removed = "would make ", "would remove "
	}
	path := text.Quote(fsx.Under(dir, report.Made.Name()))
	switch {
	case o.req.Write.DryRun:
	case report.Made.State == snapshot.Failed:
		term.failure(fmt.Errorf("%s lacks what failed; latest has not moved, and no snapshot is removed", path))
	case report.Made.State == snapshot.Unfinished:
		term.failure(fmt.Errorf("%s is left for the next run to continue", path))
	}
	if !o.printsSummary() {
		return
	}
	if report.Made.State != snapshot.Unfinished || term.json {
		term.printResult(newSnapshotRecord("make", report.Made, made+path))
	}
	for _, v := range report.Verdicts {
		switch {
		case o.quiet:
		case !v.Stays():
			term.printResult(newSnapshotRecord("remove", v.Snapshot, removed+v.Name()))
		case o.req.Write.DryRun || o.verbose || term.json:
			r := newSnapshotRecord("keep", v.Snapshot, "keep "+v.Name()+": "+strings.Join(v.Reasons, ", "))
			r.Reasons = v.Reasons
			term.printResult(r)
		}
	}
}
