package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/meta"
	"ringsync/internal/op/move"
)

func moveCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	return &cli.Command{
		Name:      "move",
		Usage:     "move what is in SRC into DST, and remove no file before its copy is safe",
		UsageText: "ringsync move [flags] SRC DST",
		Description: strings.Join([]string{
			"On one filesystem, files are renamed. Otherwise each is copied, flushed and read back, and",
			"is removed if it has not changed since. Emptied directories go too, but SRC itself stays.",
			"",
			"  ringsync move /media/card/DCIM ~/shoot",
			"  ringsync move ~/videos/2024 nas:/archive/2024",
		}, "\n"),
		Flags: append(
			flags.only("min-size", "max-size", "dry-run", "verbose", "quiet", "json", "no-progress", "mkpath", "require-mount", "engine", "jobs", "direct", "bwlimit"),
			boolFlag("Running:", "overwrite", "replace a file in DST that has other content")),
		Action: func(c *cli.Context) error { return runMove(c, term, flags) },
	}
}

func runMove(c *cli.Context, term *terminal, flags *syncFlags) error {
	run, err := flags.read(c)
	if err != nil {
		return err
	}
	if run.ends.pulls {
		return errors.New("move needs a local source; run it on the source's machine")
	}
	run.doing = "moving"
	done, err := run.begin(c, term)
	if err != nil {
		return err
	}
	defer done()
	opts := move.Options{Source: run.ends.source, Dest: run.ends.dest, Overwrite: c.Bool("overwrite"), Spec: run.spec, Env: run.env}
	if c.Bool("gitignore") {
		opts.RuleFiles = append(opts.RuleFiles, ".gitignore")
	}
	if c.Bool("exclude-caches") {
		opts.RuleFiles = append(opts.RuleFiles, "CACHEDIR.TAG")
	}
	if run.far != nil {
		opts.Far = run.far.once
	}
	if run.env.Sink.Action != nil {
		opts.Gone = func(path string, kind meta.Type, renamed bool) {
			gone := record{Type: "action", Action: "remove", Path: path, Directory: kind == meta.Directory}
			if renamed {
				gone.Action = "rename"
			}
			term.printResult(gone.exact())
		}
	}

	start := time.Now()
	s, err := move.Run(c.Context, opts)
	run.stopProgress()
	if s.Began && (!c.Bool("quiet") || term.json) {
		term.printResult(moveSummary{
			summaryHead{"summary", "move", s.Files, s.Bytes, s.Failed}, time.Since(start).Milliseconds(), c.Bool("dry-run"),
			s.Renamed, s.Replaced, s.Verified, run.far.newTraffic(),
		})
		term.noteSpeed(c, s.Bytes, time.Since(start))
	}
	if err == nil && s.Failed > 0 {
		return errFailures
	}
	return term.failedLate(c, s.Began, wording.Error(err))
}

type moveSummary struct {
	summaryHead
	Millis   int64 `json:"ms"`
	DryRun   bool  `json:"dry_run"`
	Renamed  int64 `json:"renamed"`
	Replaced int64 `json:"replaced"`
	Verified int64 `json:"verified"`
	traffic
}

// Text returns the line for people.
func (s moveSummary) Text() string {
	verb := "moved"
	if s.DryRun {
		verb = "would move"
	}
	return fmt.Sprintf("%s %d files %d bytes ms=%d", verb, s.Files, s.Bytes, s.Millis) + nonZero(count{"renamed", s.Renamed},
		count{"replaced", s.Replaced}, count{"verified", s.Verified}, count{"failed", s.Failed}, count{"sent", s.Sent}, count{"received", s.Received})
}
