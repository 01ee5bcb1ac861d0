package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/core/job"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/inventory"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

func hashCommand(term *terminal) *cli.Command {
	const category = "Hashing:"
	chosen := &selection{term: term}
	return &cli.Command{
		Name:      "hash",
		Usage:     "make a manifest of the files in DIR",
		UsageText: "ringsync hash [flags] DIR [-o FILE]",
		Description: strings.Join([]string{
			"Lists the hash of each regular file, sorted by path. DIR may be one file.",
			"An earlier FILE is brought up to date, unless a file in DIR looks damaged.",
			"",
			"  ringsync hash ~/photos -o ~/photos.xxh128",
			"  ringsync verify --manifest ~/photos.xxh128 ~/photos",
			"  ringsync hash --hash sha256 dist > SHA256SUMS",
		}, "\n"),
		Flags: append(chosen.flags(),
			valueFlag(category, "output", "save the manifest in `FILE` (default: standard output)", "o"),
			hashFlag(category),
			boolFlag(category, "direct", "read from the device, past the page cache"),
			boolFlag(category, "quiet", "print no summary and no warnings", "q"),
			jobsFlag(category), jsonFlag(category), noProgressFlag(category),
		),
		Action: func(c *cli.Context) error { return runHash(c, term, chosen) },
	}
}

func hashFlag(category string) cli.Flag {
	return valueFlag(category, "hash", "the manifest's hash, by `NAME`: xxh128 (default), sha256, sha1, md5 or blake3")
}

func chosenHash(c *cli.Context) (digest.Algorithm, error) {
	if !c.IsSet("hash") {
		return digest.XXH128, nil
	}
	algorithm, err := digest.Parse(c.String("hash"))
	if err != nil {
		return algorithm, fmt.Errorf("--hash %s: %w", text.Quote(c.String("hash")), err)
	}
	return algorithm, nil
}

// manifestHash is chosenHash for a command that may have no manifest.
func manifestHash(c *cli.Context) (digest.Algorithm, error) {
	if c.IsSet("hash") && !c.IsSet("manifest") {
		return digest.XXH128, errors.New("--hash needs --manifest")
	}
	return chosenHash(c)
}

func readHash(c *cli.Context, spec *job.Spec) (err error) {
	spec.Hash, err = manifestHash(c)
	return err
}

// hashSummary's fields are promised to users, in docs/json.md.
type hashSummary struct {
	summaryHead
	Hash   string `json:"hash"`
	Millis int64  `json:"ms"`
}

// Text returns the line for people.
func (s hashSummary) Text() string {
	return fmt.Sprintf("hashed %d files %d bytes hash=%s ms=%d", s.Files, s.Bytes, s.Hash, s.Millis) + nonZero(count{"failed", s.Failed})
}

func runHash(c *cli.Context, term *terminal, chosen *selection) error {
	opts, err := readHashOptions(c, chosen)
	if err != nil {
		return err
	}
	start := time.Now()
	result, err := takeInventory(c, chosen, opts)
	if err != nil {
		return wording.Error(err)
	}
	summary := hashSummary{summaryHead{"summary", "hash", result.Files, result.Bytes, result.Failed}, opts.Hash.String(), time.Since(start).Milliseconds()}
	if opts.Output == "" {
		if err := term.printManifest(result.Lines); err != nil {
			return term.failedLate(c, true, err)
		}
	}
	switch {
	case c.Bool("quiet") && !term.json:
	case opts.Output == "":
		term.note(summary.Text())
	default:
		term.printResult(summary)
	}
	if result.Failed > 0 {
		return errFailures
	}
	return nil
}

func readHashOptions(c *cli.Context, chosen *selection) (opts inventory.Options, err error) {
	args, err := operands(c, "DIR")
	if err != nil {
		return opts, err
	}
	jobs, err := number(c, "jobs", 1, maxJobs)
	if err != nil {
		return opts, err
	}
	opts = inventory.Options{HashIsChosen: c.IsSet("hash"), Direct: c.Bool("direct"), Jobs: int(jobs)}
	if opts.Hash, err = chosenHash(c); err != nil {
		return opts, err
	}
	if c.String("output") != "-" {
		opts.Output = c.String("output")
	}
	if opts.Output == "" && c.Bool("json") {
		return opts, errors.New("--json needs -o FILE, because the manifest would share standard output with it")
	}
	if st, err := fsx.FD(chosen.term.out.fd()).Describe(); err == nil && opts.Output == "" {
		opts.Self = st.ID
	}
	if opts.Tree.SrcDir, opts.Tree.SrcName, err = operand.Source(args[0]); err != nil {
		return opts, err
	}
	opts.Select, err = chosen.options(c, ends{source: args[0]})
	return opts, err
}

func takeInventory(c *cli.Context, chosen *selection, opts inventory.Options) (inventory.Result, error) {
	term := chosen.term
	narrowed, err := opts.Tree.Narrow(opts.Select)
	if err != nil {
		return inventory.Result{}, err
	}
	jobs, done, err := term.beginChanges(c.Context, opts.Jobs)
	if err != nil {
		return inventory.Result{}, err
	}
	defer done()
	meter, stopProgress := term.showProgress(c, "hashing", ends{source: c.Args().First()}, opts.Select)
	defer stopProgress()
	opts.Jobs, opts.Select, opts.Sink.Meter = jobs, narrowed, meter
	opts.Select.Opened = chosen.subvolumeWarner(c, opts.Tree.SrcDir)
	opts.Sink.Warning = func(p *problem.Problem) { chosen.warn(c, wording.Sentence(p)) }
	opts.Sink.Failure = func(err error) { term.failure(wording.Error(err)) }
	return inventory.Take(c.Context, opts)
}

// printManifest gives a terminal no byte of a name that it would act on.
func (t *terminal) printManifest(lines *manifest.Sorted) error {
	if _, err := unix.IoctlGetTermios(t.out.fd(), unix.TCGETS); err != nil {
		return lines.Save(t)
	}
	for line := range lines.Lines {
		safe := text.Error(errors.New(strings.TrimSuffix(string(line), "\n")))
		if _, err := t.Write(asLine(safe)); err != nil {
			return err
		}
	}
	return nil
}
