// Package cli is the command line: flags, output and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/interrupt"
)

const (
	exitDone        = 0
	exitFailures    = 1
	exitRefused     = 2
	exitUnavailable = 64
	exitSignalBase  = 128
)

// errFailures ends a command whose failures have been printed already.
var errFailures = errors.New("some entries failed")

// Main runs one command line, with the program's name, and returns its exit code.
func Main(argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	term := newTerminal(stdin, stdout, stderr, cancel)
	// Catching signals takes threads too. Without them only help and the like
	// will run, and a signal may simply kill those.
	term.startRuntime()
	if term.tooFewThreads == nil {
		defer interrupt.CancelOnSignal(cancel)()
	}
	defer term.out.cutOffWhenBlocked(ctx)()
	defer term.errOut.cutOffWhenBlocked(ctx)()

	if args, ok := rsyncArguments(argv); ok {
		return runRsync(ctx, term, args)
	}
	app, args := newApp(term), argv[1:]
	if len(args) == 1 && (args[0] == "--version" || args[0] == "version") {
		term.print(version())
		return term.exitCode(ctx, "version", nil)
	}
	line, err := readLine(app, args)
	switch {
	case err != nil:
		term.json = slices.Contains(args[:slices.Index(slices.Concat(args, []string{"--"}), "--")], "--json")
	case line.help != noHelp:
		term.print(helpText(rootCommand(app), line.path, line.help))
	default:
		err = apply(line.settings)
	}
	if err != nil || line.help != noHelp {
		return term.exitCode(ctx, "", err)
	}
	returned := term.untilInterrupted(ctx, func() {
		err = app.RunContext(ctx, slices.Concat([]string{app.Name}, line.path, []string{"--"}, line.operands))
	})
	if !returned {
		return term.exitCode(ctx, line.path[0], nil)
	}
	return term.exitCode(ctx, line.path[0], err)
}

// exitCode also prints why a command ended, if that has not been said yet.
func (t *terminal) exitCode(ctx context.Context, command string, err error) int {
	var stop interrupt.Error
	if errors.As(context.Cause(ctx), &stop) {
		if stop.Signal != syscall.SIGPIPE && command == "sync" { // the others have nothing half done
			t.failure(stop)
		}
		return exitSignalBase + int(stop.Signal)
	}
	code := exitRefused
	switch {
	case err == nil && t.writeErr == nil:
		return exitDone
	case errors.Is(err, errFailures):
		return exitFailures
	case err == nil:
		code, err = exitFailures, t.writeErr
	case errors.Is(err, engine.ErrUnavailable):
		code = exitUnavailable
	}
	t.failure(err)
	if errors.As(context.Cause(ctx), &stop) && stop.Signal != syscall.SIGPIPE { // it came while the message was blocked
		return exitSignalBase + int(stop.Signal)
	}
	return code
}

func newApp(term *terminal) *cli.App {
	trees := newOptions(term)
	app := &cli.App{
		Name:      "ringsync",
		HelpName:  "ringsync",
		Usage:     "copy directory trees with all their metadata, and verify the copy",
		UsageText: "ringsync COMMAND [flags] PATH...\nringsync COMMAND --help\nringsync COMMAND --help-all\nringsync --version",
		Commands: []*cli.Command{
			trees.syncCommand(), trees.diffCommand(), trees.verifyCommand(), trees.snapshotCommand(), trees.moveCommand(), trees.hashCommand(),
			trees.scanCommand(), trees.watchCommand(), rsyncCommand(), serveCommand(term),
			doctorCommand(term), benchCommand(term), labCommand(term), completionCommand(term), manCommand(term),
		},
		Writer:          term,
		ErrWriter:       term.errOut,
		HideHelpCommand: true,
		// Main decides how to exit.
		ExitErrHandler: func(*cli.Context, error) {},
	}
	app.Setup() // first, because it rewrites the names
	prepareCommands(app.Commands, app.Name)
	return app
}

func rootCommand(app *cli.App) *cli.Command {
	return &cli.Command{HelpName: app.Name, Usage: app.Usage, UsageText: app.UsageText, Subcommands: app.Commands}
}

// prepareCommands gives each command its full name and our handling of help.
func prepareCommands(commands []*cli.Command, parent string) {
	for _, command := range commands {
		command.HelpName = parent + " " + command.Name
		command.HideHelpCommand = true // or an operand named "help" would be taken for it
		prepareCommands(command.Subcommands, command.HelpName)
	}
}

// failedLate makes an error a failure if the work had begun, and otherwise leaves it a refusal.
func (t *terminal) failedLate(ctx context.Context, begun bool, err error) error {
	if err == nil || !begun || ctx.Err() != nil {
		return err
	}
	t.failure(err)
	return errFailures
}

func usageError(command *cli.Command, err error) error {
	return fmt.Errorf("%s; see '%s --help'", text.Error(err), command.HelpName)
}
