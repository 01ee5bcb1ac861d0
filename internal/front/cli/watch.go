package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/text"
	"ringsync/internal/op/watch"
)

func watchCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	forOneRun := func(flag cli.Flag) bool {
		return slices.Contains([]string{"dry-run", "io-stats", "trace", "timeline"}, flag.Names()[0])
	}
	return &cli.Command{
		Name:      "watch",
		Usage:     "sync, then keep DST current",
		UsageText: "ringsync watch [flags] SRC DST",
		Description: strings.Join([]string{
			"Runs until it is stopped, and prints a summary after each round that changed something.",
			"",
			"  ringsync watch --delete --exclude .cache ~/work /mnt/mirror/work",
			"  ringsync watch ~/work devbox:work",
		}, "\n"),
		Flags: append(slices.DeleteFunc(flags.flags(), forOneRun),
			valueFlag("Running:", "rescan", "look at the whole tree every `TIME`, such as 30s or 1h; 0 is never (default: 10m)")),
		Action: func(c *cli.Context) error { return runWatch(c, term, flags) },
	}
}

func runWatch(c *cli.Context, term *terminal, flags *syncFlags) error {
	run, err := flags.read(c)
	if err != nil {
		return err
	}
	if run.ends.pulls {
		return errors.New("watch needs a local source; run it on the source's machine")
	}
	given := cmp.Or(c.String("rescan"), "10m")
	rescan, err := time.ParseDuration(given)
	if err != nil || rescan < 0 || rescan > 0 && rescan < 100*time.Millisecond {
		return fmt.Errorf("--rescan %s: expected 0, or a time from 100ms up, such as 30s or 1h", text.Quote(given))
	}

	done, err := run.begin(c, term)
	if err != nil {
		return err
	}
	defer done()
	started := false
	opts := watch.Options{
		Source: run.ends.source, Dest: run.ends.dest, Spec: run.spec, Env: run.env, Rescan: rescan,
		Warn: func(message string) { flags.selection.warn(c, message) },
		Round: func(result job.Result, took time.Duration) {
			run.stopProgress() // it is for the first sync
			started = true
			run.printSummary(c, term, result, took)
		},
	}
	if run.far != nil {
		defer run.far.client.Close()
		lost := make(chan struct{}, 1)
		opts.Far, opts.Lost = run.far.watchRound, lost
		run.far.client.Ended = func() {
			select {
			case lost <- struct{}{}:
			default:
			}
		}
	}
	err = watch.Run(c.Context, opts)
	return term.failedLate(c, started, wording.Error(err))
}
