package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/mirror"
	"ringsync/internal/text"
	"ringsync/internal/watch"
)

func watchCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	forOneRun := func(flag cli.Flag) bool {
		return slices.Contains([]string{"dry-run", "io-stats", "trace"}, flag.Names()[0])
	}
	return &cli.Command{
		Name:      "watch",
		Usage:     "sync, then keep DST current",
		UsageText: "ringsync watch [flags] SRC DST",
		Description: strings.Join([]string{
			"Runs until it is stopped, and prints a summary after each round that changed something.",
			"",
			"  ringsync watch --delete --exclude .cache ~/work /mnt/mirror/work",
		}, "\n"),
		Flags: append(slices.DeleteFunc(flags.flags(), forOneRun),
			valueFlag("Running:", "rescan", "look at the whole tree every `TIME`, such as 30s or 1h; 0 is never (default: 10m)")),
		Action: func(c *cli.Context) error { return runWatch(c, term, flags) },
	}
}

func runWatch(c *cli.Context, term *terminal, flags *syncFlags) error {
	opts, err := flags.options(c)
	if err != nil {
		return err
	}
	given := cmp.Or(c.String("rescan"), "10m")
	rescan, err := time.ParseDuration(given)
	if err != nil || rescan < 0 || rescan > 0 && rescan < 100*time.Millisecond {
		return fmt.Errorf("--rescan %s: expected 0, or a time from 100ms up, such as 30s or 1h", text.Quote(given))
	}

	jobs, done, err := term.beginChanges(c.Context, opts.Jobs)
	if err != nil {
		return err
	}
	defer done()
	opts.Jobs = jobs
	var stopProgress func()
	opts.Meter, stopProgress = term.showProgress(c, "syncing", opts.Source, opts.Select)
	defer stopProgress()
	started := false
	err = watch.Run(c.Context, watch.Options{Options: opts, Rescan: rescan, Round: func(summary mirror.Summary, took time.Duration) {
		stopProgress() // it is for the first sync
		started = true
		printSummary(c, term, summary, took)
	}}, newReport(c, term))
	return term.failedLate(c, started, err)
}
