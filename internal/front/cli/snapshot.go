package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/front/wording"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
)

func snapshotCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	return &cli.Command{
		Name:      "snapshot",
		Usage:     "keep a dated copy of SRC in DIR",
		UsageText: "ringsync snapshot [flags] SRC DIR\nringsync snapshot --list DIR",
		Description: strings.Join([]string{
			"Makes a tree of plain files in DIR, named for the time in UTC, and points DIR/latest at it.",
			"Unchanged files are hard links into the last one. Without a --keep flag, all are kept.",
			"",
			"  ringsync snapshot /home /mnt/backup/home",
			"  ringsync snapshot -n --keep-daily 7 --keep-monthly 12 /home /mnt/backup/home",
			"  ringsync snapshot ~/work nas:snapshots/work",
			"  ringsync snapshot --list /mnt/backup/home",
		}, "\n"),
		Flags: snapshotFlags(flags),
		Action: func(c *cli.Context) error {
			if c.Bool("list") {
				return listSnapshots(c, term)
			}
			return runSnapshot(c, term, flags)
		},
	}
}

func runSnapshot(c *cli.Context, term *terminal, flags *syncFlags) error {
	if _, err := countOperands(c, "SRC", "DIR"); err != nil {
		return err
	}
	run, err := flags.read(c)
	if err != nil {
		return err
	}
	opts, err := snapshotOptions(c, run.ends)
	if err != nil {
		return err
	}
	done, err := run.begin(c, term)
	if err != nil {
		return err
	}
	defer done()
	if !c.Bool("verbose") { // every snapshot has a line for every file
		run.env.Sink.Action = nil
	}

	start := time.Now()
	result, engine := takeSnapshot(c, run, opts)
	run.stopProgress()
	if result.Snapshot.Made.State != "" {
		printSnapshotReport(c, term, run.ends, result.Snapshot)
		run.printSummary(c, term, job.Result{Summary: result.Synced, Engine: engine}, time.Since(start))
	}
	if _, lost := errors.AsType[*remote.LostError](result.Err); lost && !c.Bool("dry-run") {
		result.Err = fmt.Errorf("%w; the next run continues what is unfinished", result.Err)
	}
	if err := remoteOutcome(c, term, result); err != nil || result.Synced.Failed == 0 {
		return err
	}
	return errFailures
}

// takeSnapshot gives a local run's outcome in the form of a far one's.
func takeSnapshot(c *cli.Context, run *syncRun, opts snapshot.Options) (_ protocol.Result, engine string) {
	if run.far != nil {
		defer run.far.client.Close()
		run.far.task.Snapshot = opts
		return run.far.run(c.Context, run.spec, run.env), job.FarEngine
	}
	if err := job.SetOperands(&run.spec, &run.env, run.ends.source, run.ends.dest); err != nil {
		return protocol.Result{Err: wording.Error(err)}, ""
	}
	ran, report, err := snapshot.Run(c.Context, run.spec, run.env, opts)
	return protocol.Result{Began: ran.Engine != "", Err: err, Synced: ran.Summary, Snapshot: report}, ran.Engine
}
