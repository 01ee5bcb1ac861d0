package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"ringsync/internal/model/diff"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/wording"
)

func (o *options) diffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show how B differs from A, as a sync would find it",
		UsageText: "ringsync diff [flags] A... B",
		Description: strings.Join([]string{
			"Goes by size and mtime, and changes nothing. Exits 0 if the trees are alike, and 1 if not.",
			"",
			"  ringsync diff ~/photos /mnt/backup/photos",
			"  ringsync diff -c ~/photos nas:/backup/photos",
		}, "\n"),
		Flags:  o.flagsOf(request.Diff),
		Action: o.diff,
	}
}

func (o *options) diff(c *cli.Context) error {
	if err := o.read(c, request.Diff, "A", "B"); err != nil {
		return err
	}
	hooks := run.Hooks{Sink: o.problems()}
	hooks.Warning = func(p *problem.Problem) {
		if p.Code != problem.ContentDiffered { // it speaks of replacing, and the file has a line of its own
			o.warn(wording.Sentence(p))
		}
	}
	return o.run(c.Context, "comparing", hooks, func(result run.Result, err error) error {
		if err == nil && o.printsSummary() {
			o.printDifferences(&result)
		}
		return err
	})
}

func (o *options) printDifferences(result *run.Result) {
	if !o.quiet {
		for _, d := range result.Differences {
			o.term.printResult(newDifferenceRecord(d))
		}
	}
	if path := diff.FindTwin(result.Differences); path != "" {
		o.warn("B has some of the new names, such as " + text.Quote(path) + ", in another Unicode form")
	}
	s, totals := &result.Summary, &result.Totals
	summary := diffSummary{
		summaryHead: summaryHead{"summary", "diff", totals.Files, totals.Bytes, s.Failed, 0}, Millis: result.Took.Milliseconds(),
		New: totals.New, Changed: totals.Changed, Newer: totals.Newer, Extra: totals.Extra, Metadata: totals.Metadata,
		Unchanged: s.Unchanged, Needed: totals.Needed, traffic: trafficOf(result),
	}
	if s.KnowsFree {
		summary.Free, summary.Fits = &s.Free, new(totals.Needed <= s.Free)
	}
	o.term.printResult(summary)
}

type differenceRecord struct {
	Type       string   `json:"type"`
	Difference string   `json:"difference"`
	Path       string   `json:"path"`
	PathBase64 []byte   `json:"path_base64,omitempty"`
	Directory  bool     `json:"directory,omitempty"`
	Conflict   bool     `json:"conflict,omitempty"`
	Fields     []string `json:"fields,omitempty"`
	Files      int64    `json:"files"`
	Bytes      int64    `json:"bytes"`
	FilesInB   int64    `json:"files_in_b"`
	BytesInB   int64    `json:"bytes_in_b"`
	Mtime      string   `json:"mtime,omitempty"`
	MtimeInB   string   `json:"mtime_in_b,omitempty"`

	found *diff.Difference
}

func newDifferenceRecord(d *diff.Difference) differenceRecord {
	r := differenceRecord{
		Type: "difference", Difference: string(d.Kind), Path: d.Path, PathBase64: record{Path: d.Path}.exact().PathBase64,
		Directory: d.A.Type == meta.Directory || d.Kind == diff.Extra && d.B.Type == meta.Directory, Fields: fieldNames(d.Aspects),
		Files: d.A.Files, Bytes: d.A.Bytes, FilesInB: d.B.Files, BytesInB: d.B.Bytes, Conflict: d.Conflict, found: d,
	}
	if d.A.Type != d.B.Type && d.Kind == diff.Changed {
		r.Fields = []string{"type"}
	}
	if d.Kind == diff.Newer {
		r.Mtime, r.MtimeInB = dated(d.MtimeA, time.RFC3339Nano), dated(d.MtimeB, time.RFC3339Nano)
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
		layout := time.DateTime
		if d.MtimeA.Sec == d.MtimeB.Sec {
			layout += ".000000000"
		}
		label, detail = "newer in B", fmt.Sprintf("%s, %s; in B, %s, %s", detail, dated(d.MtimeA, layout), describeSide(d.B), dated(d.MtimeB, layout))
	}
	if d.Kind == diff.Changed {
		detail += "; in B, " + describeOther(d)
	}
	if d.Conflict {
		detail += "; a conflict"
	}
	return strings.TrimSuffix(fmt.Sprintf("%-10s %s: %s", label, text.Quote(path), detail), ": ")
}

func dated(t meta.Time, layout string) string { return time.Unix(t.Sec, t.Nsec).Format(layout) }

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

func (s diffSummary) differences() int64 { return s.New + s.Changed + s.Newer + s.Extra + s.Metadata }

// Text returns the lines for a pipe.
func (s diffSummary) Text() string {
	line := fmt.Sprintf("found %d differences ms=%d", s.differences(), s.Millis) + nonZero(
		count{"new", s.New}, count{"changed", s.Changed}, count{"newer", s.Newer}, count{"extra", s.Extra}, count{"metadata", s.Metadata},
		count{"unchanged", s.Unchanged}, count{"failed", s.Failed}, count{"sent", s.Sent}, count{"received", s.Received})
	if s.Files == 0 {
		return line
	}
	return line + "\na " + s.outlook()
}

func (s diffSummary) outlook() string {
	line := "sync would copy " + filesForPeople(s.Files, s.Bytes)
	switch {
	case s.Fits == nil:
		return line + "; B does not say how much room it has"
	case *s.Fits:
		return line + "; that fits in B, which has " + text.Size(*s.Free) + " free"
	}
	return line + "; that does not fit in B, which needs " + text.Size(s.Needed) + " and has " + text.Size(*s.Free) + " free"
}
