package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ringsync/internal/model/text"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
)

// docs/dev/json.md describes the fields in this file.

// worded is a record's line for people.
type worded struct{ line string }

// Text returns it.
func (w worded) Text() string { return w.line }

// snapshotRecord is a line about one snapshot.
type snapshotRecord struct {
	Type    string         `json:"type"`
	Action  string         `json:"action"`
	Name    string         `json:"name"`
	Time    time.Time      `json:"time"`
	State   snapshot.State `json:"state"`
	Latest  bool           `json:"latest,omitempty"`
	Reasons []string       `json:"reasons,omitempty"`
	*snapshotSizes
	Checked   string `json:"checked,omitempty"`
	Damaged   bool   `json:"damaged,omitempty"`
	IndexLost bool   `json:"index_lost,omitempty"`
	Held      bool   `json:"held,omitempty"`
	worded
}

type snapshotSizes struct {
	Files    int64 `json:"files"`
	Bytes    int64 `json:"bytes"`
	Added    int64 `json:"added_bytes"`
	Stale    int64 `json:"stale"`
	Unproven int64 `json:"unproven"`
}

type versionRecord struct {
	record
	Snapshot string `json:"snapshot"`
	First    string `json:"first"`
	Mtime    string `json:"mtime"`
	Size     int64  `json:"size"`
	Damaged  bool   `json:"damaged,omitempty"`
	line     string
}

// Text returns the line for people.
func (r versionRecord) Text() string { return r.line }

type faultRecord struct {
	record
	Snapshots []string `json:"snapshots"`
	Mended    bool     `json:"mended,omitempty"`
	line      string
}

// Text returns the line for people.
func (r faultRecord) Text() string { return r.line }

type checkSummary struct {
	summaryHead
	Millis    int64 `json:"ms"`
	Snapshots int64 `json:"snapshots"`
	Damaged   int64 `json:"damaged"`
	Missing   int64 `json:"missing"`
	Added     int64 `json:"added"`
	Indexes   int64 `json:"bad_indexes"`
	Mended    int64 `json:"mended"`
	Unproven  int64 `json:"unproven"`
	traffic
}

// Text returns the line for people.
func (s checkSummary) Text() string {
	return fmt.Sprintf("checked %d snapshots %d files %d bytes ms=%d", s.Snapshots, s.Files, s.Bytes, s.Millis) + nonZero(
		count{"damaged", s.Damaged}, count{"missing", s.Missing}, count{"added", s.Added}, count{"bad_indexes", s.Indexes}, count{"mended", s.Mended},
		count{"unproven", s.Unproven}, count{"failed", s.Failed}, count{"sent", s.Sent}, count{"received", s.Received})
}

type pruneSummary struct {
	summaryHead
	Millis  int64 `json:"ms"`
	DryRun  bool  `json:"dry_run"`
	Removed int64 `json:"removed"`
	Kept    int64 `json:"kept"`
	traffic
}

// Text returns the line for people.
func (s pruneSummary) Text() string {
	verb := "pruned"
	if s.DryRun {
		verb = "would prune"
	}
	return fmt.Sprintf("%s %d snapshots ms=%d", verb, s.Removed, s.Millis) + nonZero(count{"kept", s.Kept}, count{"failed", s.Failed})
}

func newSnapshotRecord(action string, s snapshot.Snapshot, line string) snapshotRecord {
	return snapshotRecord{Type: "snapshot", Action: action, Name: s.Name(), Time: s.Time, State: s.State, worded: worded{line}}
}

// inDir spells a name in DIR as the user would.
func (o *options) inDir(name string) string {
	dest := o.req.Dest()
	return fsx.Under(dest.Host.Spelled+cmp.Or(string(dest.Path), "."), name)
}

func (o *options) printSnapshotLine(line snapshot.Line) {
	switch {
	case line.Listed != nil:
		o.term.printResult(listRecord(line.Listed))
	case line.Version != nil:
		o.term.printResult(o.versionRecord(line.Version))
	case line.Recorded != nil:
		if o.printsSummary() {
			words := "recorded " + line.Recorded.Name() + ": it had no index to go by, so its files could only be recorded as they are now, and not proved"
			o.term.printResult(newSnapshotRecord("record", *line.Recorded, words))
		}
	default:
		o.term.printResult(o.faultRecord(line.Fault))
	}
}

func listRecord(l *snapshot.Listed) snapshotRecord {
	r := newSnapshotRecord("list", l.Snapshot, "")
	r.Latest, r.Damaged, r.IndexLost, r.Held = l.IsLatest, l.Damaged, l.IndexLost, l.IsHeld
	sizes, checked, marks := "no index", "never checked", []string{string(l.State)}
	mark := func(applies bool, word string) {
		if applies {
			marks = append(marks, word)
		}
	}
	if t := l.Totals; t != nil {
		r.snapshotSizes = &snapshotSizes{t.Files, t.Bytes, t.AddedBytes, t.Stale, t.Unproven}
		sizes = fmt.Sprintf("%d files %9s %10s", t.Files, text.Size(t.Bytes), "+"+text.Size(t.AddedBytes))
		mark(t.Stale > 0, fmt.Sprintf("%d stale", t.Stale))
	}
	if !l.Checked.IsZero() {
		r.Checked, checked = l.Checked.Format(time.RFC3339), "checked "+l.Checked.Format(time.DateOnly)
	}
	mark(l.Damaged, "damaged")
	mark(l.IndexLost, "index lost")
	mark(l.IsHeld, "held")
	mark(l.IsLatest, "latest")
	r.line = fmt.Sprintf("%-29s  %s  %34s  %-18s  %s", l.Name(), l.Time.Format("Mon 2006-01-02 15:04 -0700"), sizes, checked, strings.Join(marks, ", "))
	return r
}

func (o *options) versionRecord(v *snapshot.Version) versionRecord {
	path, mtime := o.inDir(fsx.Join(v.In.Name(), v.Path)), time.Unix(v.Mtime.Sec, v.Mtime.Nsec)
	line := fmt.Sprintf("%s  %12d  %s", mtime.Format(time.DateTime), v.Size, text.Quote(path))
	if v.Damaged {
		line += "  (damaged)"
	}
	return versionRecord{record{Type: "version", Path: path}.exact(), v.In.Name(), v.First.Name(), mtime.Format(time.RFC3339Nano), v.Size, v.Damaged, line}
}

func (o *options) faultRecord(f *snapshot.Fault) faultRecord {
	r := faultRecord{record: record{Type: "finding", Finding: string(f.Kind), Path: f.Path, Message: f.Detail}.exact(), Mended: f.Mended}
	for _, s := range f.In {
		r.Snapshots = append(r.Snapshots, s.Name())
	}
	if r.line = string(f.Kind); f.Mended {
		r.line = "mended"
	}
	switch {
	case f.Path != "":
		r.line += " " + text.Quote(f.Path)
	case f.Mended:
		r.line += " the index"
	}
	r.line += " in " + strings.Join(r.Snapshots, ", ")
	if !f.Mended && o.req.Op == request.RepairSnapshots {
		r.line += ": not mended"
	}
	if f.Detail != "" {
		r.line += ": " + f.Detail
	}
	return r
}

func (o *options) printChecked(result *run.Result) {
	if s, t := &result.Summary, result.Faults; o.printsSummary() {
		o.term.printResult(checkSummary{summaryHead{"summary", "snapshot --" + o.instead.name, s.Files, s.Bytes, s.Failed, s.Data}, result.Took.Milliseconds(),
			t.Snapshots, t.Damaged, t.Missing, t.Added, t.Indexes, t.Mended, t.Unproven, trafficOf(result)})
	}
}

func (o *options) printPruned(result *run.Result) {
	o.printVerdicts(result.Snapshot)
	summary := pruneSummary{summaryHead: summaryHead{Type: "summary", Command: "snapshot --prune", Failed: result.Summary.Failed}}
	summary.Millis, summary.DryRun, summary.traffic = result.Took.Milliseconds(), o.req.Write.DryRun, trafficOf(result)
	for _, v := range result.Snapshot.Verdicts {
		if v.Stays() {
			summary.Kept++
		} else {
			summary.Removed++
		}
	}
	if o.printsSummary() {
		o.term.printResult(summary)
	}
}

func (o *options) printSnapshotReport(report snapshot.Report) {
	term, made, path := o.term, "made ", text.Quote(o.inDir(report.Made.Name()))
	switch {
	case o.req.Write.DryRun:
		made = "would make "
	case report.Made.State == snapshot.Failed:
		term.failure(fmt.Errorf("%s lacks what failed, or has an older copy of it; latest has not moved", path))
	case report.Made.State == snapshot.Unfinished:
		term.failure(fmt.Errorf("%s is left for the next run to continue", path))
	}
	if o.printsSummary() && (report.Made.State != snapshot.Unfinished || term.json) {
		term.printResult(newSnapshotRecord("make", report.Made, made+path))
	}
	o.printVerdicts(report)
}

// printVerdicts tells of a hold even under -q, since nothing else shows that a source has lost its files.
func (o *options) printVerdicts(report snapshot.Report) {
	term, removed := o.term, "removed "
	if o.req.Write.DryRun {
		removed = "would remove "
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
	for _, held := range report.Held {
		why := fmt.Sprintf("the source went from %d files to %d", held.Had, held.Left)
		if held.Disk != "" {
			why = "the disk at " + text.Quote(held.Disk) + " in the source went absent"
		}
		term.warning(fmt.Sprintf("%s is held back as the last full snapshot, since %s; if that is as it should be, pass --release once", text.Quote(o.inDir(held.Name())), why))
	}
}
