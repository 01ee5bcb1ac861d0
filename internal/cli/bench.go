package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/bench"
	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
	"ringsync/internal/workload"
)

func benchCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "time the engines and other copy tools side by side",
		UsageText: "ringsync bench [flags] [DIR]",
		Description: strings.Join([]string{
			"Copies DIR, which is only read, or a generated tree, into a scratch directory that",
			"it removes afterwards. cp, rsync, xcp and rclone take part where installed.",
			"",
			"  ringsync bench",
			"  ringsync bench --only peers --scratch /mnt/disk ~/photos",
			"  sudo ringsync bench --workload small,large --drop-caches --svg chart.svg",
		}, "\n"),
		Flags: []cli.Flag{
			valueFlag("", "workload", "generate the trees in `LIST`: chapter, small, large, million, flat (default: chapter)"),
			valueFlag("", "mode", "measure the modes in `LIST`: warm, cold, flush, fsync, unchanged, verify (default: warm,cold,flush)"),
			valueFlag("", "only", "beside ringsync, run only this `LIST` of names, or of the groups engines, ladder and peers"),
			valueFlag("", "runs", "run each contender `N` times, 1 to 1000 (default: 5)"),
			valueFlag("", "scratch", "make the scratch directory in `DIR` (default: $TMPDIR, or /var/tmp)"),
			boolFlag("", "drop-caches", "before each cold run, drop the whole machine's caches; needs root"),
			boolFlag("", "syscalls", "count each engine's system calls with strace, instead of timing"),
			jsonFlag(""),
			valueFlag("", "svg", "also draw a chart in `FILE`"),
		},
		Action: func(c *cli.Context) error { return runBench(c, term) },
	}
}

func runBench(c *cli.Context, term *terminal) error {
	opts, err := benchOptions(c)
	if err != nil {
		return err
	}
	opts.Progress = term.note
	if c.Bool("syscalls") {
		return term.whileChanging(c.Context, func() error {
			counts, err := bench.CountSyscalls(c.Context, opts)
			for _, tree := range counts {
				term.printResult(tree)
			}
			return err
		})
	}

	var report bench.Report
	err = term.whileChanging(c.Context, func() (err error) {
		report, err = bench.Run(c.Context, opts)
		return err
	})
	if len(report.Tables) > 0 {
		term.printResult(report)
	}
	if err != nil {
		return err
	}
	if path := c.String("svg"); path != "" {
		if err := os.WriteFile(path, []byte(report.SVG()), 0o666); err != nil {
			term.failure(err)
			return errFailures
		}
	}
	if report.OwnFailures() {
		return errFailures
	}
	return nil
}

func benchOptions(c *cli.Context) (opts bench.Options, err error) {
	if opts.Tree, err = optionalOperand(c, "DIR"); err != nil {
		return opts, err
	}
	if opts.Tree != "" && c.IsSet("workload") {
		return opts, errors.New("give either DIR or --workload")
	}
	for _, timing := range []string{"mode", "only", "runs", "drop-caches", "svg"} {
		if err := conflicts(c, [2]string{"syscalls", timing}); err != nil {
			return opts, err
		}
	}
	runs, runsErr := number(c, "runs", 1, 1000)
	workloads, workloadErr := choices(c, "workload", "chapter", workload.Names())
	modes, modeErr := choices(c, "mode", "warm,cold,flush", bench.Modes())
	opts.Runs, opts.Workloads, opts.Modes, opts.DropCaches = int(cmp.Or(runs, 5)), workloads, modes, c.Bool("drop-caches")
	opts.ScratchIn = scratchPlace(c.String("scratch"))
	if c.IsSet("only") {
		opts.Only = strings.Split(c.String("only"), ",")
	}
	if path := c.String("svg"); path != "" { // better now than after the wait
		dir, _ := operand.Split(path)
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return opts, fsx.PathError("write chart in", dir, err)
		}
	}
	return opts, cmp.Or(runsErr, workloadErr, modeErr)
}

// choices reads a flag that is a comma-separated list of known words.
func choices[Word ~string](c *cli.Context, name, usual string, known []Word) ([]Word, error) {
	var chosen []Word
	for word := range strings.SplitSeq(cmp.Or(c.String(name), usual), ",") {
		if !slices.Contains(known, Word(word)) {
			return nil, fmt.Errorf("--%s %s: expected one of %v", name, text.Quote(word), known)
		}
		chosen = append(chosen, Word(word))
	}
	return chosen, nil
}

// scratchPlace avoids /tmp, which is often in memory.
func scratchPlace(given string) string { return cmp.Or(given, os.Getenv("TMPDIR"), "/var/tmp") }
