package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/bench"
	"ringsync/internal/bench/workload"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/operand"
)

func benchCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "time the engines and other copy tools side by side",
		UsageText: "ringsync bench [flags] [DIR]",
		Description: strings.Join([]string{
			"Copies a tree several times with each engine, and with cp, rsync, xcp and rclone if installed.",
			"The tree is DIR, which is only read. Without DIR, it is a generated workload.",
			"The copies go into a scratch directory, which is removed afterwards.",
			"",
			"  ringsync bench",
			"  ringsync bench --only peers --scratch /mnt/disk ~/photos",
			"  sudo ringsync bench --workload small,large --drop-caches --svg chart.svg",
			"  ringsync bench --cases chapter:warm,small-2k:slow --only jobs,peers",
			"  ringsync bench --cases text:remote,random:remote-pull --delay 20ms",
			"",
			"Workloads, for --workload:",
			"  chapter    403 files of mixed sizes, about 19 MiB",
			"  small      40,000 files of up to 16 KiB",
			"  small-2k   2,000 such files, few enough for the mode slow",
			"  large      four files of 256 MiB",
			"  million    a million tiny files in 10,000 directories",
			"  flat       a million tiny files in one directory",
			"  text       10,000 small text files, about 39 MiB",
			"  random     one file of 256 MiB",
			"  folder     a directory of 400 files, 100 MiB in all, and a small file beside it",
			"  image      one file of 1 GiB",
			"",
			"Modes, for --mode:",
			"  warm            copy a source that is in the page cache",
			"  cold            copy a source that has to be read from the disk",
			"  flush           like cold, and count the time until the copy is on the disk",
			"  fsync           like warm, with each tool's own --fsync",
			"  slow            like warm, onto a mount with a 2 ms delay; needs FUSE and ringsync-slowfs",
			"  unchanged       sync onto a copy that is already up to date",
			"  unchanged-cold  the same, with neither tree in the cache; needs --drop-caches",
			"  verify          compare the source with a copy",
			"  inplace         update a copy in place, in which three blocks of each file differ",
			"",
			"Remote modes, which start an SSH server of their own on 127.0.0.1, and need sshd:",
			"  remote            push to a new directory",
			"  remote-unchanged  push onto a copy that is already up to date",
			"  remote-pull       pull into a new directory",
			"  remote-blocks     push onto a copy in which 1% of the blocks differ",
			"  remote-insert     push onto a copy that lacks 100 bytes near the start of each file",
			"  remote-replaced   push onto a copy whose files hold unrelated data",
			"  remote-renamed    push with --delete onto a copy in which a directory has another name",
			"",
			"Groups of commands, for --only:",
			"  engines    ringsync with each of its engines",
			"  ladder     ringsync with io_uring's features turned on one at a time",
			"  jobs       ringsync with -j 1, 4, 16 and 64",
			"  peers      the other tools",
		}, "\n"),
		Flags: []cli.Flag{
			valueFlag("", "workload", "generate and copy the workloads in `LIST`, separated by commas (default: chapter)"),
			valueFlag("", "mode", "measure the modes in `LIST`, separated by commas (default: warm,cold,flush)"),
			valueFlag("", "cases", "measure only the WORKLOAD:MODE pairs in `LIST`, such as small:cold,large:warm"),
			valueFlag("", "also", "also time the builds of ringsync whose paths are in `LIST`, separated by commas"),
			valueFlag("", "only", "run only the groups or commands in `LIST`, such as peers or rw,cp; plain ringsync always runs"),
			valueFlag("", "runs", "run each command `N` times, 1 to 1000 (default: 5)"),
			valueFlag("", "delay", "in the remote modes, make a round trip take `TIME`, from 0 to 1s (default: 50ms)"),
			valueFlag("", "scratch", "make the scratch directory in `DIR` (default: $TMPDIR, or /var/tmp)"),
			boolFlag("", "drop-caches", "before each cold run, empty the whole machine's file caches; needs root"),
			boolFlag("", "syscalls", "count each engine's system calls with strace, instead of timing"),
			jsonFlag(""),
			valueFlag("", "svg", "also save a bar chart as `FILE`"),
		},
		Action: func(c *cli.Context) error { return runBench(c, term) },
	}
}

func runBench(c *cli.Context, term *terminal) error {
	opts, err := benchOptions(c)
	if err != nil {
		return err
	}
	if err := checkThreadsForChildren(); err != nil {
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
	for _, generated := range []string{"workload", "cases"} {
		if opts.Tree != "" && c.IsSet(generated) {
			return opts, errors.New("give either DIR or --" + generated)
		}
	}
	for _, timing := range []string{"mode", "cases", "also", "only", "runs", "delay", "drop-caches", "svg"} {
		if err := conflicts(c, [2]string{"syscalls", timing}); err != nil {
			return opts, err
		}
	}
	runs, runsErr := number(c, "runs", 1, 1000)
	cases, casesErr := benchCases(c, opts.Tree != "")
	also, alsoErr := otherBuilds(c)
	opts.Runs, opts.Cases, opts.Also, opts.DropCaches = int(cmp.Or(runs, 5)), cases, also, c.Bool("drop-caches")
	delay, delayErr := roundTrip(c, opts.UsesSSH())
	opts.Delay = delay
	opts.ScratchIn = scratchPlace(c.String("scratch"))
	if c.IsSet("only") {
		opts.Only = strings.Split(c.String("only"), ",")
	}
	if path := c.String("svg"); path != "" { // better now than after the wait
		dir, _ := operand.Split(path)
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return opts, problem.Entry("write chart in", dir, err)
		}
	}
	return opts, cmp.Or(runsErr, casesErr, alsoErr, delayErr)
}

// roundTrip reads --delay.
func roundTrip(c *cli.Context, remote bool) (time.Duration, error) {
	given := cmp.Or(c.String("delay"), "50ms")
	delay, err := time.ParseDuration(given)
	switch {
	case err != nil || delay < 0 || delay > time.Second:
		return 0, fmt.Errorf("--delay %s: expected a time from 0 to 1s, such as 20ms", text.Quote(given))
	case c.IsSet("delay") && !remote:
		return 0, errors.New("--delay needs a remote mode, such as --mode remote")
	}
	return delay, nil
}

// benchCases returns the pairs in --cases, or else every workload in every mode.
func benchCases(c *cli.Context, ownTree bool) ([]bench.Case, error) {
	if c.IsSet("cases") {
		cases, err := parseCases(c.String("cases"))
		return cases, cmp.Or(conflicts(c, [2]string{"cases", "workload"}, [2]string{"cases", "mode"}), err)
	}
	workloads, workloadErr := choices(c, "workload", "chapter", workload.Names())
	modes, modeErr := choices(c, "mode", "warm,cold,flush", bench.Modes())
	if ownTree {
		workloads = []string{""}
	}
	var cases []bench.Case
	for _, name := range workloads {
		for _, mode := range modes {
			cases = append(cases, bench.Case{Workload: name, Mode: mode})
		}
	}
	return cases, cmp.Or(workloadErr, modeErr)
}

func parseCases(list string) ([]bench.Case, error) {
	var cases []bench.Case
	for pair := range strings.SplitSeq(list, ",") {
		name, mode, _ := strings.Cut(pair, ":")
		if !slices.Contains(workload.Names(), name) || !slices.Contains(bench.Modes(), bench.Mode(mode)) {
			return nil, fmt.Errorf("--cases %s: expected one of %v, a colon, and one of %v", text.Quote(pair), workload.Names(), bench.Modes())
		}
		cases = append(cases, bench.Case{Workload: name, Mode: bench.Mode(mode)})
	}
	return cases, nil
}

// otherBuilds reads --also. The paths are made absolute, so none is also a contender's name.
func otherBuilds(c *cli.Context) ([]string, error) {
	if !c.IsSet("also") {
		return nil, nil
	}
	var paths []string
	for given := range strings.SplitSeq(c.String("also"), ",") {
		path, err := filepath.Abs(given)
		if err == nil {
			_, err = exec.LookPath(path)
		}
		if err != nil {
			return nil, fmt.Errorf("--also %s: expected the path of a program", text.Quote(given))
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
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
