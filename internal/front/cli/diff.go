package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/diff"
)

func diffCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	return &cli.Command{
		Name:      "diff",
		Usage:     "show how B differs from A, as a sync would find it",
		UsageText: "ringsync diff [flags] A B",
		Description: strings.Join([]string{
			"Goes by size and mtime, and changes nothing. Exits 0 if the trees are alike, and 1 if not.",
			"",
			"  ringsync diff ~/photos /mnt/backup/photos",
			"  ringsync diff -c ~/photos nas:/backup/photos",
		}, "\n"),
		Flags: append(flags.only("checksum", "min-size", "max-size", "json", "no-progress", "jobs"),
			boolFlag("Running:", "quiet", "print errors only; the exit code tells the rest", "q")),
		Action: func(c *cli.Context) error { return runDiff(c, term, flags) },
	}
}

func runDiff(c *cli.Context, term *terminal, flags *syncFlags) error {
	if _, err := countOperands(c, "A", "B"); err != nil {
		return err
	}
	run, err := flags.read(c)
	if err != nil {
		return err
	}
	spec := &run.spec
	spec.DryRun, spec.Guards, spec.Paths.MakeParents = true, job.NoGuards, true
	spec.Policy.Explain, spec.Policy.Moves, spec.Policy.Delete = true, plan.NoMoves, plan.Deletion{When: plan.After, Force: true, IfDirectory: true}
	run.doing = "comparing"
	done, err := run.begin(c, term)
	if err != nil {
		return err
	}
	defer done()
	collector, user := diff.NewCollector(), run.env.Sink
	run.env.Sink = event.Sink{Action: collector.Add, Failure: user.Failure, Meter: user.Meter, Warning: func(p *problem.Problem) {
		switch p.Code {
		case problem.MetadataLost: // nothing was tried
		case problem.ContentDiffered:
			user.Warn(&problem.Problem{Sentence: text.Quote(p.Path) + " has the size and time of its counterpart in A, but has other content or cannot be read; one of the two may be damaged"})
		default:
			user.Warn(p)
		}
	}}

	start := time.Now()
	result, err := run.once(c.Context)
	if err != nil {
		return term.failedLate(c, result.Engine != "", err)
	}
	differences, totals := collector.Result()
	if !c.Bool("quiet") {
		for _, d := range differences {
			term.printResult(newDifferenceRecord(d))
		}
	}
	if s := &result.Summary; !c.Bool("quiet") || term.json {
		summary := diffSummary{
			summaryHead: summaryHead{"summary", "diff", totals.Files, totals.Bytes, s.Failed}, Millis: time.Since(start).Milliseconds(),
			New: totals.New, Changed: totals.Changed, Newer: totals.Newer, Extra: totals.Extra, Metadata: totals.Metadata,
			Unchanged: s.Unchanged, Needed: totals.Needed, traffic: run.far.newTraffic(),
		}
		if s.KnowsFree {
			summary.Free, summary.Fits = &s.Free, new(totals.Needed <= s.Free)
		}
		term.printResult(summary)
	}
	if len(differences) > 0 || result.Summary.Failed > 0 {
		return errFailures
	}
	return nil
}

type differenceRecord struct {
	Type       string   `json:"type"`
	Difference string   `json:"difference"`
	Path       string   `json:"path"`
	PathBase64 []byte   `json:"path_base64,omitempty"`
	Directory  bool     `json:"directory,omitempty"`
	Fields     []string `json:"fields,omitempty"`
	Files      int64    `json:"files"`
	Bytes      int64    `json:"bytes"`
	FilesInB   int64    `json:"files_in_b"`
	BytesInB   int64    `json:"bytes_in_b"`

	found *diff.Difference
}

func newDifferenceRecord(d *diff.Difference) differenceRecord {
	r := differenceRecord{
		Type: "difference", Difference: string(d.Kind), Path: d.Path, PathBase64: record{Path: d.Path}.exact().PathBase64,
		Directory: d.A.Type == meta.Directory || d.Kind == diff.Extra && d.B.Type == meta.Directory, Fields: fieldNames(d.Aspects),
		Files: d.A.Files, Bytes: d.A.Bytes, FilesInB: d.B.Files, BytesInB: d.B.Bytes, found: d,
	}
	if d.A.Type != d.B.Type && d.Kind == diff.Changed {
		r.Fields = []string{"type"}
	}
	return r
}

func fieldNames(aspects meta.Aspects) []string {
	if aspects == 0 {
		return nil
	}
	return strings.Split(aspects.String(), ", ")
}

// Text returns the line for people.
func (r differenceRecord) Text() string {
	d, path := r.found, r.Path
	if r.Directory {
		path += "/"
	}
	label, detail := r.Difference, describeSide(d.A)
	switch d.Kind {
	case diff.Extra:
		label, detail = "only in B", describeSide(d.B)
	case diff.Metadata:
		detail = d.Aspects.String()
	case diff.Newer:
		label = "newer in B"
	}
	if d.Kind == diff.Changed || d.Kind == diff.Newer {
		detail += "; in B, " + describeOther(d)
	}
	return strings.TrimSuffix(fmt.Sprintf("%-10s %s: %s", label, text.Quote(path), detail), ": ")
}

func describeOther(d *diff.Difference) string {
	switch {
	case describeSide(d.A) != describeSide(d.B):
		return describeSide(d.B)
	case d.A.Bytes != d.B.Bytes:
		return humanize.Comma(d.B.Bytes) + " bytes and not " + humanize.Comma(d.A.Bytes)
	case d.A.Type == meta.Symlink:
		return "another target"
	case d.A.Type == meta.File && d.OtherTime:
		return "another mtime"
	}
	return "other content"
}

func describeSide(s diff.Side) string {
	switch s.Type {
	case meta.File:
		return text.Size(s.Bytes)
	case meta.Directory:
		return filesForPeople(s.Files, s.Bytes)
	}
	return "a " + s.Type.String()
}

func filesForPeople(files, bytes int64) string {
	if files == 1 {
		return "1 file, " + text.Size(bytes)
	}
	return humanize.Comma(files) + " files, " + text.Size(bytes)
}

type diffSummary struct {
	summaryHead
	Millis    int64  `json:"ms"`
	New       int64  `json:"new"`
	Changed   int64  `json:"changed"`
	Newer     int64  `json:"newer"`
	Extra     int64  `json:"extra"`
	Metadata  int64  `json:"metadata"`
	Unchanged int64  `json:"unchanged"`
	Needed    int64  `json:"needed"`
	Free      *int64 `json:"free"`
	Fits      *bool  `json:"fits"`
	traffic
}

// Text returns the lines for people.
func (s diffSummary) Text() string {
	line := fmt.Sprintf("found %d differences ms=%d", s.New+s.Changed+s.Newer+s.Extra+s.Metadata, s.Millis) + nonZero(
		count{"new", s.New}, count{"changed", s.Changed}, count{"newer", s.Newer}, count{"extra", s.Extra}, count{"metadata", s.Metadata},
		count{"unchanged", s.Unchanged}, count{"failed", s.Failed}, count{"sent", s.Sent}, count{"received", s.Received})
	if s.Files == 0 {
		return line
	}
	line += "\na sync would copy " + filesForPeople(s.Files, s.Bytes)
	switch {
	case s.Fits == nil:
		return line + "; B does not say how much room it has"
	case *s.Fits:
		return line + "; that fits in B, which has " + text.Size(*s.Free) + " free"
	}
	return line + "; that does not fit in B, which needs " + text.Size(s.Needed) + " and has " + text.Size(*s.Free) + " free"
}
