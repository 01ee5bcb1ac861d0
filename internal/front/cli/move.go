package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func (o *options) moveCommand() *cli.Command {
	return &cli.Command{
		Name:      "move",
		Usage:     "move what is in SRC into DST, and remove no file before its copy is safe",
		UsageText: "ringsync move [flags] SRC... DST",
		Description: strings.Join([]string{
			"On one filesystem, files are renamed. Otherwise each is copied, flushed and read back, and",
			"is removed if it has not changed since. Emptied directories go too, but a lone SRC stays.",
			"",
			"  ringsync move /media/card/DCIM ~/shoot",
			"  ringsync move ~/videos/2024 nas:/archive/2024",
			"  ringsync move server:outbox ~/inbox",
		}, "\n"),
		Flags:  o.flagsOf(request.Move),
		Action: o.move,
	}
}

func (o *options) move(c *cli.Context) error {
	if err := o.read(c, request.Move, "SRC", "DST"); err != nil {
		return err
	}
	return o.run(c.Context, "moving", run.Hooks{Sink: o.changes("")}, func(result run.Result, err error) error {
		if s := &result.Summary; result.Began && !result.Uncounted && o.printsSummary() {
			o.term.printResult(moveSummary{
				summaryHead{"summary", "move", s.Files, s.Bytes, s.Failed, s.Data}, result.Took.Milliseconds(), o.req.Write.DryRun,
				s.Renamed, s.Replaced, s.Verified, trafficOf(&result),
			})
		}
		if result.Link == run.Lost && !o.req.Write.DryRun {
			return fmt.Errorf("%w; only files with a safe copy have left the source, and running again does the rest", err)
		}
		return err
	})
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
