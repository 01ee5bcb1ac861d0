package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/sys/fsx"
)

// snapshotRecord is a line about one snapshot. Its fields are promised to users, in docs/snapshots.md.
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

func listSnapshots(c *cli.Context, term *terminal) error {
	for _, flag := range c.Command.Flags {
		if name := flag.Names()[0]; c.IsSet(name) && !slices.Contains([]string{"list", "json"}, name) {
			return usageError(c.Command, fmt.Errorf("--list only lists, so --%s does not apply", name))
		}
	}
	args, err := operands(c, "DIR")
	if err != nil {
		return err
	}
	listing, err := snapshot.List(args[0])
	if err != nil {
		return err
	}
	for _, s := range listing.Snapshots {
		r := newSnapshotRecord("list", s, fmt.Sprintf("%-29s  %s  %s", s.Name(), s.Time.Format("Mon 2006-01-02 15:04 -0700"), s.State))
		if r.Latest = s.Name() == listing.Latest; r.Latest {
			r.line += ", latest"
		}
		term.printResult(r)
	}
	return nil
}

func printSnapshotReport(c *cli.Context, term *terminal, e ends, report snapshot.Report) {
	dir, made, removed := e.dest, "made ", "removed "
	if e.host != nil && !e.pulls {
		dir = e.host.Spelled + dir
	}
	if c.Bool("dry-run") {
		made, removed = "would make ", "would remove "
	}
	path := text.Quote(fsx.Under(dir, report.Made.Name()))
	switch {
	case c.Bool("dry-run"):
	case report.Made.State == snapshot.Failed:
		term.failure(fmt.Errorf("%s lacks what failed; latest has not moved, and no snapshot is removed", path))
	case report.Made.State == snapshot.Unfinished:
		term.failure(fmt.Errorf("%s is left for the next run to continue", path))
	}
	if c.Bool("quiet") && !term.json {
		return
	}
	if report.Made.State != snapshot.Unfinished || term.json {
		term.printResult(newSnapshotRecord("make", report.Made, made+path))
	}
	for _, v := range report.Verdicts {
		switch {
		case c.Bool("quiet"):
		case !v.Stays():
			term.printResult(newSnapshotRecord("remove", v.Snapshot, removed+v.Name()))
		case c.Bool("dry-run") || c.Bool("verbose") || term.json:
			r := newSnapshotRecord("keep", v.Snapshot, "keep "+v.Name()+": "+strings.Join(v.Reasons, ", "))
			r.Reasons = v.Reasons
			term.printResult(r)
		}
	}
}
