// Package rsync is rsync's command line. It copies nothing itself: it reads flags
// (flags.go) and operands into a request (request.go), and prints the run's events
// in rsync's words (items.go, errors.go, stats.go) and order (order.go).
package rsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/run"
)

// rsync's exit codes.
const (
	exitUsage       = 1
	exitSelecting   = 3
	exitUnsupported = 4
	exitFileIO      = 11
	exitLostLink    = 12
	exitNoThreads   = 14
	exitSignal      = 20
	exitIncomplete  = 23
	exitVanished    = 24
	exitMaxDelete   = 25
	exitTimeout     = 30
	exitNoLogin     = 255
)

func meaning(code int) string {
	return map[int]string{
		exitUsage: "syntax or usage error", exitSelecting: "errors selecting input/output files, dirs",
		exitUnsupported: "requested action not supported", exitFileIO: "error in file IO", exitSignal: "received SIGINT, SIGTERM, or SIGHUP",
		exitIncomplete: "some files/attrs were not transferred (see previous errors)", exitVanished: "some files vanished before they could be transferred",
		exitMaxDelete: "the --max-delete limit stopped deletions", exitNoThreads: "error in IPC code",
		exitTimeout: "timeout in data send/receive", exitLostLink: "error in rsync protocol data stream", exitNoLogin: "unexplained error",
	}[code]
}

// refusal ends a run with its code, before anything has changed.
type refusal struct {
	error
	code int
}

func (r refusal) Unwrap() error { return r.error }

func refuse(code int, message string) error { return refusal{errors.New(message), code} }

// Env is what a run has from its process.
type Env struct {
	Inputs         *lines.Inputs
	Stdout, Stderr io.Writer
	Version        string
	// Begin is called once the lists are read, and before any change. It
	// returns the number of workers, where 0 is the default.
	Begin func() (jobs int, done func(), err error)
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, env Env) int {
	out := newOutput(env)
	code, err := runCommand(ctx, args, env, out)
	if out.command == nil && err != nil {
		if path := logNamedIn(args); path != "" {
			out.log, _ = openLog(path) // the refusal says enough
		}
	}
	switch unsaid := out.flush(); {
	case ctx.Err() != nil:
		code, err = exitSignal, nil
	case err != nil:
		code = codeFor(err)
	case unsaid != nil:
		code, err = exitFileIO, unsaid
	}
	if err != nil {
		out.failure(err)
	}
	if code != 0 {
		out.complain(lastLine(code))
	}
	if err := out.log.close(); err != nil && code == 0 {
		out.log, code = nil, exitFileIO
		out.failure(err)
		out.complain(lastLine(code))
	}
	return code
}

// Interrupted ends a run that a signal found blocked, in place of Run's own ending.
func Interrupted(env Env) int {
	_, _ = fmt.Fprintln(env.Stderr, lastLine(exitSignal))
	return exitSignal
}

func codeFor(err error) int {
	var refused refusal
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, problem.RuleUnsupported):
		return exitUnsupported
	case errors.Is(err, problem.BadRule):
		return exitUsage
	case errors.As(err, &refused):
		return refused.code
	case errors.As(err, &pathErr) && pathErr.Op == "create":
		return exitFileIO
	}
	return exitSelecting
}

func runCommand(ctx context.Context, args []string, env Env, out *output) (int, error) {
	c, err := parse(args)
	switch {
	case err != nil:
		return 0, err
	case c.infoHelp:
		out.line("Each word may be followed by a level, where 0 silences it:\n" + infoWords + " all none")
		return 0, nil
	case c.help:
		out.line(Help().String())
		return 0, nil
	case c.version:
		out.line(versionText(env.Version, c.versions))
		return 0, nil
	}
	out.obey(c)
	if err := c.readLists(env.Inputs); err != nil {
		return 0, err
	}
	if !c.req.Select.Rsync.ListOnly {
		jobs, done, err := env.Begin()
		if err != nil {
			return 0, refusal{err, exitNoThreads}
		}
		defer done()
		c.req.Copy.Jobs = jobs
	}
	result, err := c.reaching.inTime(run.Run)(ctx, c.req, run.Hooks{Sink: out.sink(ctx), Note: out.complain})
	if out.stopFollowing(); err != nil {
		return 0, withCode(err, result.Link)
	}
	out.end(result.Summary)
	return outcome(result.Summary, out), nil
}

// withCode gives a run's refusal the exit code that rsync has for it.
func withCode(err error, link run.Link) error {
	if _, hasCode := errors.AsType[refusal](err); hasCode {
		return err
	}
	if link != run.Sound {
		return refusal{err, map[run.Link]int{run.Lost: exitLostLink, run.NoServer: exitLostLink, run.NoAnswer: exitTimeout, run.NoLogin: exitNoLogin}[link]}
	}
	for why, code := range map[problem.Code]int{
		problem.BadOperand: exitUsage, problem.NoScratch: exitUsage, problem.UnknownOwner: exitUnsupported, problem.SymlinkAsDest: exitUnsupported,
		problem.ManyIntoFile: exitSelecting, problem.DirectoryIntoFile: exitSelecting, problem.NoParentOfName: exitSelecting,
		problem.NoParentOfDir: exitFileIO, problem.DanglingDest: exitFileIO,
	} {
		if errors.Is(err, why) {
			return refusal{err, code}
		}
	}
	return err
}

// codeForEntry is the exit code that one failed entry calls for. Programs such
// as rsnapshot carry on after 23, and roll back after the others.
func codeForEntry(err error) int {
	switch {
	case errors.Is(err, problem.BadRule), errors.Is(err, problem.RuleUnsupported):
		return codeFor(err)
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, unix.EFBIG):
		return exitFileIO
	}
	return exitIncomplete
}

func outcome(summary event.Summary, out *output) int {
	switch {
	case summary.Stopped:
		return exitFileIO
	case out.failedWith != 0:
		return out.failedWith
	case summary.Failed > 0:
		return exitIncomplete
	case summary.Vanished > 0:
		return exitVanished
	case summary.OverMax > 0:
		return exitMaxDelete
	}
	return 0
}
