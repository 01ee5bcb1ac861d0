package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// commandLine is the words after the program's name, read.
type commandLine struct {
	path     []string // of the command
	settings []setting
	operands []string
	help     helpLength
}

// readLine does not leave the flags to urfave/cli, which would take one after an operand for an operand.
func readLine(app *cli.App, args []string) (line commandLine, err error) {
	if len(args) > 0 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	root := rootCommand(app)
	if err := answerHabit(root, args); err != nil {
		return line, err
	}
	command := root
	for len(command.Subcommands) > 0 {
		if len(args) > 0 && helpAskedBy(args[0]) != noHelp {
			line.help = helpAskedBy(args[0])
			return line, nil
		}
		if command, err = findCommand(command, args); err != nil {
			return line, err
		}
		line.path, args = append(line.path, command.Name), args[1:]
	}
	if err := line.readFlags(root, command, args); err != nil {
		return line, usageError(command, err)
	}
	return line, nil
}

func findCommand(parent *cli.Command, args []string) (*cli.Command, error) {
	var names []string
	for _, command := range parent.Subcommands {
		if len(args) > 0 && command.Name == args[0] {
			return command, nil
		}
		names = append(names, command.Name)
	}
	problem := "no command given"
	if len(args) > 0 {
		problem = "unknown command " + text.Quote(args[0]) + didYouMean(intended(args[0], names))
	}
	return nil, usageError(parent, fmt.Errorf("%s; the commands are %s", problem, strings.Join(names, ", ")))
}

func (l *commandLine) readFlags(root, command *cli.Command, args []string) error {
	known := spellingsOf(command)
	tokens := argv.Tokens(args, known.takesValue)
	for _, token := range tokens {
		switch f := known[token.Flag]; {
		case token.Flag == "":
			l.operands = append(l.operands, token.Value)
		case token.Flag == "-h" && meansHumanReadable(known, args, tokens):
		case helpAskedBy(token.Flag) != noHelp:
			l.help = max(l.help, helpAskedBy(token.Flag))
		case f == nil:
			return fmt.Errorf("unknown flag %s%s", text.Quote(token.Flag), flagHint(root, command, token.Flag, args))
		default:
			if err := l.checkValue(f, token); err != nil {
				return err
			}
			l.settings = append(l.settings, setting{f, token.Value})
		}
	}
	if l.help == noHelp {
		if err := refuseTwoReadings(command, args); err != nil {
			return err
		}
	}
	return refuseExpandedRule(args, l.operands)
}

// checkValue checks a flag's value by itself, and against the earlier flags.
func (l *commandLine) checkValue(f *flag, token argv.Token) error {
	switch name := "--" + f.name(); {
	case !f.takesValue() && token.HasValue:
		return fmt.Errorf("%s takes no value", name)
	case !f.takesValue():
	case !token.HasValue:
		return fmt.Errorf("%s needs a value", name)
	case token.Value == "" && name != "--include" && name != "--exclude":
		return fmt.Errorf("%s needs a value, and was given an empty one", name)
	case !f.repeats && slices.ContainsFunc(l.settings, func(s setting) bool { return s.flag == f && s.value != token.Value }):
		return fmt.Errorf("%s is given twice, with different values", name)
	}
	return nil
}

// countOperands returns exactly the named operands.
func countOperands(c *cli.Context, names ...string) ([]string, error) {
	args := c.Args().Slice()
	if len(args) != len(names) {
		return nil, usageError(c.Command, fmt.Errorf("expected the operands %s, and got %d", cmp.Or(strings.Join(names, " "), "(none)"), len(args)))
	}
	return args, nil
}

// operands is countOperands for operands that must be local.
func operands(c *cli.Context, names ...string) ([]string, error) {
	args, err := countOperands(c, names...)
	for _, arg := range args {
		if at, err := request.Parse(arg); at.IsFar() || err != nil {
			return nil, request.MustBeLocal(arg)
		}
	}
	return args, err
}

// optionalOperand returns the one operand, or nothing if there is none.
func optionalOperand(c *cli.Context, name string) (string, error) {
	if c.NArg() == 0 {
		return "", nil
	}
	args, err := operands(c, name)
	if err != nil {
		return "", err
	}
	if args[0] == "" {
		return "", fmt.Errorf("%s is an empty string", name)
	}
	return args[0], nil
}
