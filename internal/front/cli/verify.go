package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/wording"
)

func (o *options) verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "compare a copy with its source, or with a manifest, by hash",
		UsageText: "ringsync verify [flags] SRC... DST\nringsync verify [flags] --manifest FILE DIR",
		Description: strings.Join([]string{
			"Names each entry that differs or is missing, and exits 1 if there is one.",
			"",
			"  ringsync verify ~/photos /mnt/backup/photos",
			"  ringsync verify ~/photos nas:/backup/photos",
			"  ringsync verify --direct --manifest card.xxh128 ~/shoot",
		}, "\n"),
		Flags:  o.flagsOf(request.Verify),
		Action: o.verify,
	}
}

func (o *options) verify(c *cli.Context) error {
	term, hooks := o.term, run.Hooks{Sink: o.problems(), Finding: o.term.finding}
	if path := o.checkedAgainst; path == "" {
		if err := o.read(c, request.Verify, "SRC", "DST"); err != nil {
			return err
		}
	} else {
		if _, err := countOperands(c, "DIR"); err != nil {
			return fmt.Errorf("--manifest: %w", err)
		}
		if err := o.read(c, request.VerifyManifest, "DIR"); err != nil {
			return err
		}
		if path != "-" {
			o.req.Write.Manifest = request.Path(path)
		} else if list, err := term.in.Open(path); err != nil {
			return fmt.Errorf("--manifest -: %w", err)
		} else {
			hooks.Manifest = list
		}
	}
	return o.run(c.Context, "verifying", hooks, func(result run.Result, err error) error {
		if s := &result.Checked; err == nil && o.printsSummary() {
			term.printResult(verifySummary{summaryHead{"summary", "verify", s.Files, s.Bytes, s.Failed, s.Data}, result.Took.Milliseconds(), s.Differing, s.Missing, s.Extra, trafficOf(&result)})
		}
		return err
	})
}

func (t *terminal) finding(f run.Finding) {
	if f.Err != nil {
		t.failure(wording.Error(f.Err))
	} else {
		t.printResult(record{Type: "finding", Finding: string(f.Kind), Path: f.Path, Message: f.Detail}.exact())
	}
}
