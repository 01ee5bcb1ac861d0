package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/plan"
)

type syncFlags struct {
	selection                selection
	linkDests, requireMounts []string
	also, chmods             []string
	hosts                    []string // of all the destinations, with --also
}

func jobsFlag(category string) cli.Flag {
	return valueFlag(category, "jobs", "work with `N` threads, 1 to 256 (default: twice the processors, 4 to 16; a copy then adjusts it)", "j")
}

func (f *syncFlags) flags() []cli.Flag {
	const running, deciding, deleting, proof, tuning = "Running:", "Telling what has changed:", "Deleting and keeping:", "Proof:", "Tuning:"
	const reusing = "Using what is there already:"
	return append(slices.Concat(f.selection.flags(), remoteFlags(), f.choiceFlags(deciding)),
		boolFlag(running, "dry-run", "print what would be done, and change nothing", "n"),
		boolFlag(running, "verbose", "print each change as it is made", "v"),
		boolFlag(running, "quiet", "print errors only", "q"),
		jsonFlag(running), noProgressFlag(running),
		valueFlag(running, "log-file", "append each change, warning and error to `FILE`, with its time"),
		boolFlag(running, "mkpath", "create the missing parents of DST"),
		boolFlag(running, "no-lock", "run even if another run is writing to DST"),
		repeatedFlag(running, "require-mount", "refuse to start unless `PATH` is a mount point",
			func(path string) { f.requireMounts = append(f.requireMounts, path) }),

		boolFlag(deciding, "checksum", "compare content instead of times", "c"),
		boolFlag(deciding, "update", "keep files that are newer in DST", "u"),
		boolFlag(deciding, "no-clobber", "fail where DST has other content under the same name"),
		repeatedFlag(deciding, "link-dest", "hard-link files that are unchanged in `DIR` (relative to DST)",
			func(dir string) { f.linkDests = append(f.linkDests, dir) }),

		boolFlag(reusing, "no-resume", "keep no partial file when a copy of 64 MiB or more is interrupted"),
		boolFlag(reusing, "whole-file", "send all of a changed file, and do not start it as a reflink of its old copy"),
		boolFlag(reusing, "inplace", "write changed blocks into the old file; until that ends, the file is neither old nor new"),
		boolFlag(reusing, "detect-renames", "find renamed files in DST by content (default: over SSH, and in watch --delete)"),
		boolFlag(reusing, "no-detect-renames", "copy a renamed file again"),

		boolFlag(deleting, "delete", "delete from DST what SRC lacks"),
		boolFlag(deleting, "delete-before", "like --delete, but first, to make room; a moved file has no copy meanwhile"),
		boolFlag(deleting, "delete-excluded", "like --delete, and delete excluded entries too"),
		boolFlag(deleting, "force-delete", "delete even where the command looks like a mistake"),
		valueFlag(deleting, "max-delete", "change nothing if more than `N` entries would be deleted"),
		valueFlag(deleting, "backup-dir", "keep what is overwritten or deleted in `DIR` (relative to DST)"),

		boolFlag(proof, "fsync", "succeed only once everything would survive a power cut"),
		boolFlag(proof, "verify", "like --fsync, and read every file back from the device"),
		valueFlag(proof, "manifest", "save the hash of every file in `FILE`"), hashFlag(proof),

		valueFlag(tuning, "engine", "move bytes with `NAME`: "+strings.Join(engine.Names(), ", ")+" (default: auto)"),
		jobsFlag(tuning),
		valueFlag(tuning, "depth", "keep up to `N` read and write pairs in each ring, 1 to 4096 (default: 64)"),
		valueFlag(tuning, "chunk", "read and write `SIZE` at a time: a multiple of 4K, up to 16M (default: 256K; 2M with --direct)"),
		boolFlag(tuning, "direct", "bypass the page cache with O_DIRECT"),
		valueFlag(tuning, "reflink", "share blocks with the source where the filesystem can: `WHEN` is auto or never (default: auto)"),
		boolFlag(tuning, "readahead", "have the kernel read --depth files ahead of a blocking engine"),
		valueFlag(tuning, "ring-features", "use exactly this `LIST`: buffers, files, taskrun, workers, or none (default: buffers,taskrun,workers)"),
		boolFlag(tuning, "sqpoll", "let a kernel thread take the ring's requests"),
		boolFlag(tuning, "iopoll", "with --direct, poll the device instead of taking interrupts"),
		boolFlag(tuning, "io-stats", "report what the rings did, and the CPU time and context switches"),
		boolFlag(tuning, "trace", "print every request, system call and completion of the rings, with its time"),
		valueFlag(tuning, "timeline", "draw the requests and system calls of uring or rw in `FILE`, as SVG"),
		valueFlag(tuning, "bwlimit", "copy, or over SSH send, at most `RATE` a second; a bare number is in KiB, and 0 is no limit"),
	)
}

func (f *syncFlags) read(c *cli.Context) (*syncRun, error) {
	operands, err := readEnds(c)
	if err != nil {
		return nil, err
	}
	if err := f.check(c); err != nil {
		return nil, err
	}
	run := &syncRun{ends: operands, spec: job.Spec{
		Paths: preflight.Paths{
			BackupDir: c.String("backup-dir"), Snapshots: f.linkDests, Manifest: c.String("manifest"),
			MakeParents: c.Bool("mkpath"),
		},
		Policy: plan.Policy{
			Compare:  plan.Comparison{ReadBack: c.Bool("verify")},
			Existing: plan.Existing{KeepNewer: c.Bool("update"), NoClobber: c.Bool("no-clobber"), InPlace: c.Bool("inplace")},
		},
		DryRun: c.Bool("dry-run"), Flush: c.Bool("fsync"),
	}}
	if c.Bool("checksum") {
		run.spec.Policy.Compare.Method = plan.ByContent
	}
	if c.Bool("no-lock") {
		run.spec.Locking = job.Shared
	}
	if err := readHash(c, &run.spec); err != nil {
		return nil, err
	}
	if run.spec.Copying, err = copying(c); err != nil {
		return nil, err
	}
	if err := readTimeline(c, &run.spec.Copying); err != nil {
		return nil, err
	}
	if run.spec.Policy.Delete, err = deletion(c); err != nil {
		return nil, err
	}
	others, err := f.readAlso(c, operands)
	if err != nil {
		return nil, err
	}
	if err := f.readChoices(c, run); err != nil {
		return nil, err
	}
	if err := run.startLog(c, f.selection.term); err != nil {
		return nil, err
	}
	farthest := operands // a list is kept for sending if any end is far
	for _, other := range others {
		farthest.host = cmp.Or(farthest.host, other.host)
	}
	if run.env.Select, err = f.selection.options(c, farthest); err != nil {
		return nil, err
	}
	if !c.Bool("delete-excluded") {
		run.env.Spare = run.env.Select.Filter
	}
	if err := f.addRuns(c, run, others); err != nil {
		return nil, err
	}
	return run, f.readReach(c, run)
}

// readReach reads what depends on whether the run has a far end.
func (f *syncFlags) readReach(c *cli.Context, run *syncRun) (err error) {
	// A watch hears of the rename at once, so it is cheap to follow even between local paths.
	byDefault := run.ends.host != nil || c.Command.Name == "watch" && run.spec.Policy.Delete.When.IsAfter()
	if c.Bool("detect-renames") || byDefault && !c.Bool("no-detect-renames") {
		run.spec.Policy.Moves = plan.ConfirmedMoves
	}
	run.spec.Paths.RequireMounts = f.mountsFor(run.ends)
	if err = readChown(c, run); err == nil && run.ends.host != nil {
		run.far, err = f.readFar(c, run)
	}
	return err
}

func (f *syncFlags) check(c *cli.Context) error {
	for _, flag := range []string{"update", "delete", "delete-before", "delete-excluded", "backup-dir", "inplace"} {
		if err := conflicts(c, [2]string{"no-clobber", flag}); err != nil {
			return err
		}
	}
	if len(f.linkDests) > job.MaxSnapshots {
		return fmt.Errorf("--link-dest may be given at most %d times", job.MaxSnapshots)
	}
	if c.String("manifest") == "-" {
		return usageError(c.Command, errors.New(`--manifest needs a file, not "-"`))
	}
	return conflicts(c, [2]string{"quiet", "verbose"}, [2]string{"detect-renames", "no-detect-renames"}, [2]string{"detect-renames", "delete-before"})
}

func deletion(c *cli.Context) (plan.Deletion, error) {
	most, err := number(c, "max-delete", 0, math.MaxInt64)
	d := plan.Deletion{When: plan.After, Force: c.Bool("force-delete"), Max: most, Limited: c.IsSet("max-delete")}
	if c.Bool("delete-before") {
		d.When = plan.BeforeKeepingTimes
	}
	if c.Bool("delete") || c.Bool("delete-before") || c.Bool("delete-excluded") {
		return d, err
	}
	for _, name := range []string{"force-delete", "max-delete"} {
		if c.IsSet(name) {
			return d, fmt.Errorf("--%s needs --delete", name)
		}
	}
	return plan.Deletion{}, nil
}
