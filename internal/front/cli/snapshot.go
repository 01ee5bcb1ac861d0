package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func (o *options) snapshotCommand() *cli.Command {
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
		Flags:  o.flagsOf(request.Snapshot),
		Action: o.snapshot,
	}
}

func (o *options) snapshot(c *cli.Context) error {
	if o.list {
		return o.listSnapshots(c)
	}
	if o.hasKeep && o.req.Snapshot.Keep == (request.Keep{}) {
		return errors.New("every --keep flag is 0, which would keep nothing; leave them out to keep all, or pass --keep-last 1")
	}
	if err := o.read(c, request.Snapshot, "SRC", "DIR"); err != nil {
		return err
	}
	hooks := run.Hooks{Sink: o.problems()}
	if o.verbose { // every snapshot has a line for every file
		hooks.Sink = o.changes("")
	}
	return o.run(c.Context, "syncing", hooks, func(result run.Result, err error) error {
		if result.Snapshot.Made.State != "" {
			o.printSnapshotReport(result.Snapshot)
			o.printSummary(c, result, "")
		}
		if result.Link == run.Lost && !o.req.Write.DryRun {
			return fmt.Errorf("%w; the next run continues what is unfinished", err)
		}
		return err
	})
}

func (o *options) listSnapshots(c *cli.Context) error {
	for _, f := range rowsOf(c.Command) {
		if f.given && f.name() != "list" && f.name() != "json" {
			return usageError(c.Command, fmt.Errorf("--list only lists, so --%s does not apply", f.name()))
		}
	}
	if err := o.read(c, request.ListSnapshots, "DIR"); err != nil {
		return err
	}
	return o.run(c.Context, "", run.Hooks{Sink: o.problems()}, func(result run.Result, err error) error {
		if err == nil {
			o.term.printSnapshots(result.Snapshots)
		}
		return err
	})
}
