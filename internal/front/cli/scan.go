package cli

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

func scanCommand(term *terminal) *cli.Command {
	chosen := &selection{term: term}
	return &cli.Command{
		Name:        "scan",
		Usage:       "count what a tree holds",
		UsageText:   "ringsync scan [flags] DIR",
		Description: "Counts the entries below DIR that a sync would select.\n\n  ringsync scan --exclude node_modules ~/src",
		Flags:       append(chosen.flags(), jobsFlag("Running:"), jsonFlag("Running:")),
		Action:      func(c *cli.Context) error { return runScan(c, term, chosen) },
	}
}

type census struct {
	mu                                            sync.Mutex
	files, dirs, symlinks, special, bytes, failed int64
}

func runScan(c *cli.Context, term *terminal, chosen *selection) error {
	args, err := operands(c, "DIR")
	if err != nil {
		return err
	}
	jobs, err := number(c, "jobs", 1, maxJobs)
	if err != nil {
		return err
	}
	var pair operand.Pair
	if pair.SrcDir, pair.SrcName, err = operand.Source(args[0]); err != nil {
		return err
	}
	opts, err := chosen.options(c, ends{source: args[0]})
	if err == nil {
		opts, err = pair.Narrow(opts)
	}
	if err != nil {
		return err
	}

	opts.Opened = chosen.subvolumeWarner(c, pair.SrcDir)
	fitting, done, err := term.fitRuntime(int(jobs))
	if err != nil {
		return err
	}
	defer done()
	var n census
	err = walk.Each(c.Context, pair.SrcDir, opts, fsx.FitJobs(fitting, 2), func(path string, st *unix.Stat_t, err error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		var failure *fs.PathError
		if !errors.As(err, &failure) {
			n.add(st)
		} else if !errors.Is(err, fs.ErrNotExist) {
			n.failed++
			term.failure(problem.Entry(failure.Op, pair.Src(path), failure.Err))
		}
	})
	if err != nil {
		return err
	}
	term.printResult(scanSummary{summaryHead{"summary", "scan", n.files, n.bytes, n.failed}, n.dirs, n.symlinks, n.special})
	if n.failed > 0 {
		return errFailures
	}
	return nil
}

func (n *census) add(st *unix.Stat_t) {
	switch {
	case fsx.IsRegular(st):
		n.files++
		n.bytes += st.Size
	case fsx.IsDir(st):
		n.dirs++
	case fsx.IsSymlink(st):
		n.symlinks++
	default:
		n.special++
	}
}
