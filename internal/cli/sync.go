package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/iostats"
	"ringsync/internal/mirror"
	"ringsync/internal/text"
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
	report := mirror.Report{Failure: term.failure}
	if !c.Bool("quiet") {
		report.Warning = term.warning
		if c.Bool("verbose") || opts.DryRun {
			report.Action = func(action mirror.Action) { term.print(describe(action)) }
		}
	}

	defer tuneRuntime(opts.Jobs)()
	var rings iostats.Recorder
	if c.Bool("trace") {
		rings.Trace = term.note
	}
	if c.Bool("trace") || c.Bool("io-stats") {
		opts.Tuning.Trace = rings.Record
	}
	start := time.Now()
	summary, err := mirror.Run(c.Context, opts, report)
	if summary.Engine != "" && c.Bool("io-stats") {
		term.note(rings.Text())
	}
	if errors.Is(err, engine.ErrUnavailable) {
		return fmt.Errorf("%w; the default engine and flags work without it", err)
	}
	if summary.Engine != "" && !c.Bool("quiet") {
		term.print(summaryLine(summary, opts.DryRun, time.Since(start)))
	}
	if err == nil && summary.Failed > 0 {
		return errFailures
	}
	return err
}

func describe(action mirror.Action) string {
	path := action.Path
	if action.IsDir {
		path += "/"
	}
	line := string(action.Verb) + " " + text.Quote(path)
	if slices.Contains([]mirror.Verb{mirror.Symlink, mirror.Link}, action.Verb) {
		line += " -> " + text.Quote(action.Target)
	}
	return line
}

func summaryLine(s mirror.Summary, dryRun bool, took time.Duration) string {
	verb := "synced"
	if dryRun {
		verb = "would sync"
	}
	return fmt.Sprintf("%s %d files %d bytes engine=%s ms=%d", verb, s.Files, s.Bytes, s.Engine, took.Milliseconds()) + nonZero(
		count{"unchanged", s.Unchanged}, count{"replaced", s.Replaced}, count{"deleted", s.Deleted}, count{"linked", s.Linked},
		count{"verified", s.Verified}, count{"vanished", s.Vanished}, count{"failed", s.Failed})
}
