package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
)

func (o *options) hashCommand() *cli.Command {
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
			"  ringsync hash nas:photos -o photos.xxh128",
			"  ringsync hash --hash sha256 dist > SHA256SUMS",
		}, "\n"),
		Flags:  o.flagsOf(request.Hash),
		Action: o.hash,
	}
}

type hashSummary struct {
	summaryHead
	Hash   string `json:"hash"`
	Millis int64  `json:"ms"`
}

// Text returns the line for people.
func (s hashSummary) Text() string {
	return fmt.Sprintf("hashed %d files %d bytes hash=%s ms=%d", s.Files, s.Bytes, s.Hash, s.Millis) + nonZero(count{"failed", s.Failed})
}

func (o *options) hash(c *cli.Context) error {
	term, output, hooks := o.term, &o.req.Write.Manifest, run.Hooks{Sink: o.problems()}
	if *output == "-" {
		*output = ""
	}
	if *output == "" && term.json {
		return errors.New("--json needs -o FILE, because the manifest would share standard output with it")
	}
	if err := o.read(c, request.Hash, "DIR"); err != nil {
		return err
	}
	if st, err := fsx.FD(term.out.fd()).Describe(); err == nil && *output == "" {
		hooks.Self = st.ID
	}
	var result run.Result
	err := o.run(c.Context, "hashing", hooks, func(ended run.Result, err error) error { result = ended; return err })
	if err != nil && !errors.Is(err, errFailures) {
		return err
	}
	s := &result.Summary
	summary := hashSummary{summaryHead{"summary", "hash", s.Files, s.Bytes, s.Failed, s.Data}, o.req.Hash.String(), result.Took.Milliseconds()}
	if *output == "" { // after the run, so that a signal need not wait for the reader
		if err := term.printManifest(result.Lines); err != nil {
			return term.failedLate(c.Context, true, err)
		}
	}
	switch {
	case !o.printsSummary():
	case *output == "":
		term.note(wordedFor(term.errOut, summary))
	default:
		term.printResult(summary)
	}
	return err
}

// printManifest gives a terminal no byte of a name that it would act on.
func (t *terminal) printManifest(lines *manifest.Sorted) error {
	if !t.out.isTerminal {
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
