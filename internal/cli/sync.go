package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/iostats"
	"ringsync/internal/mirror"
)

func syncCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	return &cli.Command{
		Name:      "sync",
		Usage:     "make DST a copy of what is in SRC",
		UsageText: "ringsync sync [flags] SRC DST",
		Description: strings.Join([]string{
			"Keeps types, links, holes, modes, owners, times, xattrs and ACLs, and skips files",
			"that have the same size and mtime. A trailing slash means nothing.",
			"",
			"  ringsync sync ~/photos /mnt/backup/photos",
			"  ringsync sync --delete -n ~/photos /mnt/backup/photos",
			"  ringsync sync --verify --manifest card.xxh128 /media/card ~/shoot",
		}, "\n"),
		Flags:  flags.flags(),
		Action: func(c *cli.Context) error { return runSync(c, term, flags) },
	}
}

func runSync(c *cli.Context, term *terminal, flags *syncFlags) error {
	opts, err := flags.options(c)
	if err != nil {
		return err
	}
	jobs, done, err := term.beginChanges(c.Context, opts.Jobs)
	if err != nil {
		return err
	}
	defer done()
	opts.Jobs = jobs
	var rings iostats.Recorder
	if c.Bool("trace") {
		rings.Trace = term.note
	}
	if c.Bool("trace") || c.Bool("io-stats") {
		opts.Tuning.Trace = rings.Record
	}
	start := time.Now()
	var stopProgress func()
	opts.Meter, stopProgress = term.showProgress(c, "syncing", opts.Source, opts.Select)
	summary, err := mirror.Run(c.Context, opts, newReport(c, term))
	stopProgress()
	if summary.Engine != "" && c.Bool("io-stats") {
		term.note(rings.Text())
	}
	if errors.Is(err, engine.ErrUnavailable) {
		return fmt.Errorf("%w; the default engine and flags work without it", err)
	}
	if summary.Engine != "" {
		printSummary(c, term, summary, time.Since(start))
	}
	if err == nil && summary.Failed > 0 {
		return errFailures
	}
	return err
}

func newReport(c *cli.Context, term *terminal) mirror.Report {
	report := mirror.Report{Failure: term.failure}
	if c.Bool("quiet") {
		return report
	}
	report.Warning = term.warning
	if c.Bool("verbose") || c.Bool("dry-run") || term.json {
		report.Action = func(a mirror.Action) {
			term.printResult(event{Type: "action", Action: string(a.Verb), Path: a.Path, Directory: a.Type == unix.S_IFDIR, Target: a.Target}.exact())
		}
	}
	return report
}

func printSummary(c *cli.Context, term *terminal, s mirror.Summary, took time.Duration) {
	if !c.Bool("quiet") || term.json {
		term.printResult(syncSummary{
			summaryHead{"summary", c.Command.Name, s.Files, s.Bytes, s.Failed}, s.Engine, took.Milliseconds(), c.Bool("dry-run"),
			s.Unchanged, s.Replaced, s.Deleted, s.Linked, s.Verified, s.Vanished,
		})
	}
}
