package cli

import (
	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func (o *options) scanCommand() *cli.Command {
	return &cli.Command{
		Name:        "scan",
		Usage:       "count what a tree holds",
		UsageText:   "ringsync scan [flags] DIR",
		Description: "Counts the entries below DIR that a sync would select.\n\n  ringsync scan --exclude node_modules ~/src",
		Flags:       o.flagsOf(request.Scan),
		Action:      o.scan,
	}
}

func (o *options) scan(c *cli.Context) error {
	if err := o.read(c, request.Scan, "DIR"); err != nil {
		return err
	}
	return o.run(c.Context, "scanning", run.Hooks{Sink: o.problems()}, func(result run.Result, err error) error {
		if s := &result.Summary; err == nil {
			o.term.printResult(scanSummary{summaryHead{"summary", "scan", s.Files, s.Bytes, s.Failed, 0}, result.Dirs, result.Symlinks, result.Specials})
		}
		return err
	})
}
