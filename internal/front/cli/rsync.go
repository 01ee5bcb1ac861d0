package cli

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/rsync"
)

// rsyncCommand is only for the help, the manual and the completions: rsync's
// command line has its own parser, and never reaches urfave/cli.
func rsyncCommand() *cli.Command {
	return &cli.Command{Name: "rsync", Usage: rsync.Summary}
}

// rsyncArguments returns rsync's part of a command line that is rsync's.
func rsyncArguments(argv []string) (args []string, ok bool) {
	if name := filepath.Base(argv[0]); name == "rsync" || name == "ringsync-rsync" {
		return argv[1:], true
	}
	if len(argv) > 1 && argv[1] == "--server" { // from an rsync that was given --rsync-path=ringsync
		return argv[1:], true
	}
	if len(argv) > 1 && argv[1] == "rsync" { // under rsync's own name the help stays whole, since programs search it for flags
		return argv[2:], len(argv) != 3 || helpAskedBy(argv[2]) == noHelp
	}
	return nil, false
}

// HandOver comes before Main. It replaces the process by the real rsync if the command line needs that.
func HandOver(argv []string) {
	if args, ok := rsyncArguments(argv); ok {
		rsync.HandOver(args)
	}
}

func runRsync(ctx context.Context, term *terminal, args []string) int {
	env := rsync.Env{
		Inputs: &term.in, Stdout: term.out, Stderr: term.errOut, Version: version(),
		Begin: func() (int, func(), error) { return term.beginChanges(ctx, 0) },
	}
	var code int
	returned := term.untilInterrupted(ctx, func() { code = rsync.Run(ctx, args, env) })
	if !returned {
		return rsync.Interrupted(env)
	}
	return code
}
