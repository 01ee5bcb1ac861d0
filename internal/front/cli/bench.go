package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/problem"
)

// benchProgram does the work of bench. Only the words are here, for the help, the manual page and completion.
const benchProgram = "ringsync-bench"

const (
	benchWorkloads = "chapter three small small-2k large million flat text random folder image"
	benchModes     = "warm cold update busy slow slow-source unchanged unchanged-cold verify hash inplace snapshot snapshot-remove snapshot-check " +
		"remote remote-unchanged remote-pull remote-aes remote-blocks remote-insert remote-dense remote-shuffled remote-replaced remote-renamed"
)

func benchCases() string {
	var cases []string
	for mode := range strings.FieldsSeq(benchModes) {
		for name := range strings.FieldsSeq(benchWorkloads) {
			cases = append(cases, name+":"+mode)
		}
	}
	return strings.Join(cases, " ")
}

func benchCommand(term *terminal) *cli.Command {
	var args []string
	pass := func(name, usage string) *flag {
		return parsed(name, usage, func(value string) error { args = append(args, "--"+name+"="+cmp.Or(value, "true")); return nil })
	}
	return &cli.Command{
		Name:      "bench",
		Usage:     "time the engines and other copy tools side by side",
		UsageText: "ringsync bench [flags] [DIR]",
		Description: strings.Join([]string{
			"Copies a tree several times with each engine, and with cp, rsync, xcp and rclone if installed.",
			"A copy is timed until it is on the disk. For a tool that does not flush, the time without that is shown too.",
			"The tree is DIR, which is only read. Without DIR, it is a generated workload.",
			"The copies go into a scratch directory, which is removed afterwards.",
			"A second program, ringsync-bench, does the work. It must be beside ringsync or in PATH.",
			"",
			"  ringsync bench",
			"  ringsync bench --only peers --scratch /mnt/disk ~/photos",
			"  sudo ringsync bench --workload small,large --drop-caches --svg chart.svg",
			"  ringsync bench --cases chapter:warm,small-2k:slow --only jobs,peers",
			"  ringsync bench --cases text:remote,random:remote-pull --delay 20ms",
			"",
			"Workloads, for --workload:",
			"  chapter    403 files of mixed sizes, about 19 MiB",
			"  three      3 files of up to 64 KiB",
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
			"  update          sync onto a copy in which one file in ten differs",
			"  busy            like warm, while another program has 1 GiB that is not flushed",
			"  slow            like warm, onto a mount with a 2 ms delay; needs FUSE",
			"  slow-source     copy from that mount",
			"  unchanged       sync onto a copy that is already up to date",
			"  unchanged-cold  the same, with neither tree in the cache; needs --drop-caches",
			"  verify          compare the source with a copy, both read from the disk",
			"  hash            make a manifest of the source by SHA-256",
			"  inplace         update a copy in place, in which three blocks of each file differ",
			"",
			"Snapshot modes:",
			"  snapshot         add one after 1% of the files have changed; also rsync, restic and borg",
			"  snapshot-remove  remove the older of two; also rm -rf",
			"  snapshot-check   check one from the disk; also verify --manifest, restic and borg",
			"",
			"Remote modes, which start an SSH server of their own on 127.0.0.1, and need sshd:",
			"  remote            push to a new directory",
			"  remote-unchanged  push onto a copy that is already up to date",
			"  remote-pull       pull into a new directory",
			"  remote-aes        push to a new directory, with the cipher AES-GCM",
			"  remote-blocks     push onto a copy in which 1% of the blocks differ",
			"  remote-insert     push onto a copy that lacks 100 bytes near the start of each file",
			"  remote-dense      push onto a copy that lacks each file's first MiB, and differs in every 32 KiB",
			"  remote-shuffled   push onto a copy that has the same records of 32 KiB in another order",
			"  remote-replaced   push onto a copy whose files hold unrelated data",
			"  remote-renamed    push with --delete onto a copy in which a directory has another name",
			"",
			"Groups of commands, for --only:",
			"  engines    ringsync with each of its engines, and with --no-fsync",
			"  ladder     ringsync with io_uring's features turned on one at a time",
			"  jobs       ringsync with -j 1, 4, 16 and 64",
			"  peers      the other tools",
		}, "\n"),
		Flags: table(
			pass("workload", "generate and copy the workloads in `LIST`, separated by commas (default: chapter)"),
			pass("mode", "measure the modes in `LIST`, separated by commas (default: warm,cold)"),
			pass("cases", "measure only the WORKLOAD:MODE pairs in `LIST`, such as small:cold,large:warm"),
			pass("also", "also time the builds of ringsync whose paths are in `LIST`, separated by commas"),
			pass("only", "run only the groups or commands in `LIST`, such as peers or rw,cp; plain ringsync always runs"),
			pass("runs", "run each command `N` times, 1 to 1000 (default: 5)"),
			pass("delay", "in the remote modes, make a round trip take `TIME`, from 0 to 1s (default: 50ms)"),
			pass("scratch", "make the scratch directory in `DIR` (default: $TMPDIR, or /var/tmp)"),
			pass("drop-caches", "before each cold run, empty the whole machine's file caches; needs root"),
			pass("syscalls", "count each engine's system calls with strace, instead of timing"),
			pass("json", "print one JSON object a line").noting(&term.json),
			pass("svg", "also save a bar chart as `FILE`"),
		),
		Action: func(c *cli.Context) error { return runBench(c, args) },
	}
}

func runBench(c *cli.Context, args []string) error {
	tree, err := optionalOperand(c, "DIR")
	if err != nil {
		return err
	}
	if tree != "" {
		args = append(args, "--", tree)
	}
	return becomeBench(c.Context, args)
}

// becomeBench replaces this process with benchProgram, so it returns only an error.
func becomeBench(ctx context.Context, args []string) error {
	self, err := os.Executable()
	if err := cmp.Or(err, checkThreadsForChildren()); err != nil {
		return err
	}
	program, err := exec.LookPath(filepath.Join(filepath.Dir(self), benchProgram))
	if err != nil {
		program, err = exec.LookPath(benchProgram)
	}
	if err != nil {
		return errors.New(benchProgram + " is neither beside ringsync nor in PATH; in ringsync's source, run 'go install ./cmd/" + benchProgram + "'")
	}
	signal.Reset(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP) // one that we caught now would be lost
	if err := cmp.Or(ctx.Err(), os.Setenv("RINGSYNC_PROGRAM", self)); err != nil {
		return err
	}
	return problem.Entry("run", program, syscall.Exec(program, append([]string{program}, args...), os.Environ()))
}
