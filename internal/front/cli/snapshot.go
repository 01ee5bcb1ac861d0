package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func (o *options) snapshotCommand() *cli.Command {
	return &cli.Command{
		Name:  "snapshot",
		Usage: "keep a dated copy of SRC in DIR",
		UsageText: strings.Join([]string{
			"ringsync snapshot [flags] SRC... DIR",
			"ringsync snapshot --list DIR",
			"ringsync snapshot --versions PATH DIR",
			"ringsync snapshot --check DIR",
			"ringsync snapshot --repair SRC DIR",
			"ringsync snapshot --prune [flags] DIR",
		}, "\n"),
		Description: strings.Join([]string{
			"Makes a tree of plain files in DIR, named for the time in UTC, and points DIR/latest at it.",
			"Unchanged files are hard links into the last one. Without a --keep flag, all are kept.",
			"",
			"  ringsync snapshot /home /mnt/backup/home",
			"  ringsync snapshot -n --keep-daily 7 --keep-monthly 12 /home /mnt/backup/home",
			"  ringsync snapshot ~/work nas:snapshots/work",
			"  ringsync snapshot --list /mnt/backup/home",
			"  ringsync snapshot --versions ann/notes.txt /mnt/backup/home",
			"  ringsync snapshot --check /mnt/backup/home",
		}, "\n"),
		Flags:  o.flagsOf(request.Snapshot),
		Action: o.snapshot,
	}
}

func (o *options) snapshot(c *cli.Context) error {
	if o.hasKeep && o.req.Snapshot.Keep == (request.Keep{}) {
		return errors.New("every --keep flag is 0, which would keep nothing; leave them out to keep all, or pass --keep-last 1")
	}
	if o.instead != nil {
		return o.tendSnapshots(c)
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

// snapshotMode is a flag that works on the snapshots that are there.
type snapshotMode struct {
	name, usage string
	op          request.Op
	verb        string // for the progress line
	// takes is the flags, and the headings of flags, that apply beside those for logging in.
	takes []string
}

func (o *options) tending() []*flag {
	modes := []*snapshotMode{
		{"list", "list the snapshots in DIR, with their sizes and last checks", request.ListSnapshots, "listing", []string{"no-progress"}},
		{"versions", "list each version of the file at `PATH`, which starts at the top of SRC", request.ListVersions, "listing", []string{"no-progress"}},
		{"check", "read each file from the device, and name what is wrong; DIR may be one snapshot, or a path in one", request.CheckSnapshots, "checking",
			[]string{"quiet", "no-progress", "jobs"}},
		{"repair", "check, and mend what is wrong from SRC or from other snapshots", request.RepairSnapshots, "checking",
			[]string{"quiet", "no-progress", "jobs", choosingHeading}},
		{"prune", "only remove what the --keep flags do not keep", request.PruneSnapshots, "pruning", []string{"quiet", "no-progress", "verbose", "dry-run", "jobs", keepingHeading}},
	}
	var rows []*flag
	for _, mode := range modes {
		rows = append(rows, parsed(mode.name, mode.usage, func(value string) error {
			if o.instead = mode; mode.op == request.ListVersions {
				o.req.Snapshot.File = value
			}
			return nil
		}))
	}
	return under("Instead of making a snapshot:", inSnapshot, rows...)
}

func (o *options) tendSnapshots(c *cli.Context) error {
	mode, operands := o.instead, []string{"DIR"}
	takes := append([]string{mode.name, "json", "require-mount", "into", reachingHeading}, mode.takes...)
	for _, f := range rowsOf(c.Command) {
		if f.given && !slices.Contains(takes, f.name()) && !slices.Contains(takes, f.group) {
			return usageError(c.Command, fmt.Errorf("--%s does not apply to --%s", f.name(), mode.name))
		}
	}
	if mode.op == request.PruneSnapshots && !o.hasKeep && !o.req.Snapshot.Release {
		return usageError(c.Command, errors.New("--prune needs a --keep flag"))
	}
	if mode.op.HasSource() {
		operands = []string{"SRC", "DIR"}
	}
	if err := o.read(c, mode.op, operands...); err != nil {
		return err
	}
	return o.run(c.Context, mode.verb, run.Hooks{Sink: o.problems(), Line: o.printSnapshotLine}, func(result run.Result, err error) error {
		switch {
		case !result.Began || result.Uncounted:
		case mode.op == request.PruneSnapshots:
			o.printPruned(&result)
		case mode.op == request.CheckSnapshots, mode.op == request.RepairSnapshots:
			o.printChecked(&result)
		}
		return err
	})
}
