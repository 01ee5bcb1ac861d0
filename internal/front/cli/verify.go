package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/verify"
)

func verifyCommand(term *terminal) *cli.Command {
	const category = "Checking:"
	chosen := &selection{term: term}
	return &cli.Command{
		Name:      "verify",
		Usage:     "compare a copy with its source, or with a manifest, by hash",
		UsageText: "ringsync verify [flags] SRC DST\nringsync verify [flags] --manifest FILE DIR",
		Description: strings.Join([]string{
			"Names each entry that differs or is missing, and exits 1 if there is one.",
			"",
			"  ringsync verify ~/photos /mnt/backup/photos",
			"  ringsync verify ~/photos nas:/backup/photos",
			"  ringsync verify --direct --manifest card.xxh128 ~/shoot",
		}, "\n"),
		Flags: append(append(chosen.flags(), remoteFlags()...),
			boolFlag(category, "strict", "also fail on extra entries and on metadata"),
			boolFlag(category, "direct", "read from the device, past the page cache"),
			valueFlag(category, "manifest", "check DIR against the hashes in `FILE` (- for standard input)"),
			valueFlag(category, "hash", "require the manifest's hash to be `NAME`; only md5sum's plain lines need this"),
			boolFlag(category, "quiet", "leave out the summary", "q"),
			jobsFlag(category), jsonFlag(category), noProgressFlag(category),
		),
		Action: func(c *cli.Context) error { return runVerify(c, term, chosen) },
	}
}

func runVerify(c *cli.Context, term *terminal, chosen *selection) error {
	jobs, err := number(c, "jobs", 1, maxJobs)
	if err != nil {
		return err
	}
	e, err := verifyEnds(c)
	if err != nil {
		return err
	}
	opts := verify.Options{Strict: c.Bool("strict"), Direct: c.Bool("direct"), Jobs: int(jobs)}
	if _, err := manifestHash(c); err != nil {
		return err
	}
	opts.Hash = c.String("hash")
	opts.Warn = func(message string) { chosen.warn(c, message) }
	if opts.Select, err = chosen.options(c, e); err != nil {
		return err
	}
	if e.host != nil {
		return runFarVerify(c, chosen, e, opts)
	}
	fitting, done, err := term.fitRuntime(opts.Jobs)
	if err != nil {
		return err
	}
	defer done()
	opts.Jobs = fitting

	compare := verifyTrees
	if c.IsSet("manifest") {
		compare = verifyManifest
	}
	start := time.Now()
	meter, stopProgress := term.showProgress(c, "verifying", e, opts.Select)
	opts.Select.Opened = chosen.subvolumeWarner(c, e.source) // after the meter, which walks too
	if meter != nil {
		opts.Progress = meter.Add
	}
	s, err := compare(c, term, e, opts)
	stopProgress()
	if err != nil {
		return err
	}
	return endVerify(c, term, s, time.Since(start), traffic{})
}

// verifyEnds has only a source if that is to be checked against a manifest.
func verifyEnds(c *cli.Context) (ends, error) {
	if !c.IsSet("manifest") {
		return readEnds(c)
	}
	args, err := operands(c, "DIR")
	if err != nil {
		return ends{}, fmt.Errorf("--manifest: %w", err)
	}
	return ends{source: args[0]}, nil
}

func endVerify(c *cli.Context, term *terminal, s verify.Summary, took time.Duration, crossed traffic) error {
	if !c.Bool("quiet") || term.json {
		term.printResult(verifySummary{summaryHead{"summary", "verify", s.Files, s.Bytes, s.Failed}, took.Milliseconds(), s.Differing, s.Missing, s.Extra, crossed})
	}
	if !s.OK() {
		return errFailures
	}
	return nil
}

func verifyTrees(c *cli.Context, term *terminal, e ends, opts verify.Options) (verify.Summary, error) {
	return verify.Trees(c.Context, e.source, e.dest, opts, term.finding)
}

func verifyManifest(c *cli.Context, term *terminal, e ends, opts verify.Options) (verify.Summary, error) {
	path := c.String("manifest")
	list, err := term.in.Open(path)
	if err != nil {
		return verify.Summary{}, fmt.Errorf("--manifest %s: %w", text.Quote(path), err)
	}
	defer list.Close()
	return verify.Manifest(c.Context, list, e.source, opts, term.finding)
}

func (t *terminal) finding(f verify.Finding) {
	if f.Kind == verify.Failed {
		t.failure(f.Err)
	} else {
		t.printResult(record{Type: "finding", Finding: string(f.Kind), Path: f.Path, Message: f.Detail}.exact())
	}
}
