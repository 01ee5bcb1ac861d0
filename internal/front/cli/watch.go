package cli

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func (o *options) watchCommand() *cli.Command {
	return &cli.Command{
		Name:      "watch",
		Usage:     "sync, then keep DST current",
		UsageText: "ringsync watch [flags] SRC... DST",
		Description: strings.Join([]string{
			"Runs until it is stopped, and prints a summary after each round that changed something.",
			"A sync with the same operands has it catch up, and waits for that.",
			"",
			"  ringsync watch --delete --exclude .cache ~/work /mnt/mirror/work",
			"  ringsync watch ~/work devbox:work",
			"  ringsync watch buildbox:out ~/out",
		}, "\n"),
		Flags:  o.flagsOf(request.Watch),
		Action: o.watch,
	}
}

func (o *options) watch(c *cli.Context) error {
	if err := o.read(c, request.Watch, "SRC", "DST"); err != nil {
		return err
	}
	hooks := run.Hooks{Sink: o.changes(""), Round: func(result run.Result) { o.printSummary(c, result, "") }}
	if o.term.out.isTerminal && !o.quiet && !o.term.json {
		names := &roundNames{}
		if !o.verbose { // which has printed them all
			names.listen(&hooks.Sink)
		}
		hooks.Round = func(result run.Result) {
			summary := o.summaryOf(c, &result, "")
			o.term.log.add(summary.Text())
			o.term.print(strings.Join(names.take(time.Now(), summary.Sentence()), "\n"))
		}
	}
	return o.run(c.Context, "syncing", hooks, func(_ run.Result, err error) error { return err })
}
