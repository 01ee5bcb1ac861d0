// Package command is the command line of ringsync-bench. Its help is in
// ringsync, which checks how the flags are spelled before it hands them over.
package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"

	"ringsync/internal/bench"
	"ringsync/internal/bench/slowmount"
	"ringsync/internal/bench/workload"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/interrupt"
)

const usage = `ringsync-bench [flags] [DIR]                 is ringsync bench; see 'ringsync bench --help-all'
ringsync-bench --generate WORKLOAD DIR       writes a workload into DIR
ringsync-bench --slow-mount DIR MOUNTPOINT   shows DIR with a delay, until standard input ends`

const (
	exitFailures   = 1
	exitRefused    = 2
	exitSignalBase = 128
)

// errFailures ends a run whose failures have been printed already.
var errFailures = errors.New("some commands failed")

// Main runs one command line, without the program's name, and returns its exit code.
func Main(args []string) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	defer interrupt.CancelOnSignal(cancel)()
	out := &output{ctx: ctx, abort: cancel}

	if len(args) == 3 && args[0] == slowmount.Flag { // for which a signal is a clean end
		if err := slowmount.Serve(ctx, args[1], args[2]); err != nil {
			out.note(text.Error(err))
			return exitFailures
		}
		return 0
	}
	err := run(ctx, args, out)
	code := 0
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errFailures):
		code = exitFailures
	case err != nil:
		out.failure(err)
		code = exitRefused
	}
	if stop, ok := errors.AsType[interrupt.Error](context.Cause(ctx)); ok {
		return exitSignalBase + int(stop.Signal)
	}
	return code
}

func run(ctx context.Context, args []string, out *output) error {
	if len(args) == 3 && args[0] == "--generate" {
		files, err := workload.Plan(args[1])
		if err != nil {
			return err
		}
		return workload.Write(ctx, args[2], files)
	}
	asked, err := parse(args)
	out.json = asked.json
	if errors.Is(err, flag.ErrHelp) {
		return out.print(usage)
	}
	if err != nil {
		return err
	}
	if asked.Program, err = findRingsync(); err != nil {
		return err
	}
	asked.Progress = out.note
	if asked.syscalls {
		return countSyscalls(ctx, asked.Options, out)
	}
	return measure(ctx, asked, out)
}

// findRingsync returns the program to time: the one that started this one, or else one beside it or in PATH.
func findRingsync() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, place := range []string{os.Getenv("RINGSYNC_PROGRAM"), filepath.Dir(self) + "/ringsync", "ringsync"} {
		if path, err := exec.LookPath(place); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("ringsync is neither beside ringsync-bench nor in PATH")
}

func countSyscalls(ctx context.Context, opts bench.Options, out *output) error {
	counts, err := bench.CountSyscalls(ctx, opts)
	for _, tree := range counts {
		err = cmp.Or(err, out.result(tree))
	}
	return err
}

func measure(ctx context.Context, asked request, out *output) error {
	report, err := bench.Run(ctx, asked.Options)
	var unprinted error
	if len(report.Tables) > 0 {
		unprinted = out.result(report)
	}
	if err != nil {
		return err
	}
	if asked.svg != "" {
		if err := os.WriteFile(asked.svg, []byte(report.SVG()), 0o666); err != nil {
			out.failure(err)
			return errFailures
		}
	}
	if report.OwnFailures() {
		return errFailures
	}
	return unprinted
}
