package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/ssh"
)

// normalize rewrites a command line into the one form that urfave/cli reads
// safely: every flag by its long name with its value attached, then "--", then
// the operands. Left alone it would take a flag after an operand for an operand.
// A request for help becomes the command and "--help", without "--".
func normalize(app *cli.App, args []string) ([]string, error) {
	if len(args) > 0 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	var path []string
	root := rootCommand(app)
	command := root
	for len(command.Subcommands) > 0 {
		if len(args) > 0 && (args[0] == "-h" || args[0] == "--help") {
			return append(path, "--help"), nil
		}
		next, err := findCommand(command, args)
		if err != nil {
			return nil, err
		}
		command, path, args = next, append(path, next.Name), args[1:]
	}

	flags, operands, err := readFlags(root, command, args)
	switch {
	case err != nil:
		return nil, usageError(command, err)
	case slices.Contains(flags, "--help"):
		return append(path, "--help"), nil
	}
	return slices.Concat(path, flags, []string{"--"}, operands), nil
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
		problem = "unknown command " + text.Quote(args[0]) + commandHint(names, args)
	}
	return nil, usageError(parent, fmt.Errorf("%s; the commands are %s", problem, strings.Join(names, ", ")))
}

// readFlags returns a command's flags, each as --name or --name=value, and its operands.
func readFlags(root, command *cli.Command, args []string) (flags, operands []string, err error) {
	known := map[string]cli.DocGenerationFlag{}
	for _, flag := range append([]cli.Flag{cli.HelpFlag}, command.Flags...) {
		for _, name := range flag.Names() {
			known[argv.Spell(name)], _ = flag.(cli.DocGenerationFlag)
		}
	}
	for _, token := range argv.Tokens(args, func(flag string) bool { return known[flag] != nil && known[flag].TakesValue() }) {
		switch flag := known[token.Flag]; {
		case token.Flag == "":
			operands = append(operands, token.Value)
		case flag == nil:
			return nil, nil, fmt.Errorf("unknown flag %s%s", text.Quote(token.Flag), flagHint(root, command, token.Flag, args))
		default:
			spelled, err := spellFlag(flag, token, flags)
			if err != nil {
				return nil, nil, err
			}
			flags = append(flags, spelled)
		}
	}
	return flags, operands, nil
}

// spellFlag also checks the flag's value, by itself and against the earlier flags.
func spellFlag(flag cli.DocGenerationFlag, token argv.Token, earlier []string) (string, error) {
	name := "--" + flag.Names()[0]
	spelled := name + "=" + token.Value
	_, repeatable := flag.(*cli.GenericFlag)
	contradicts := func(other string) bool { return strings.HasPrefix(other, name+"=") && other != spelled }
	switch {
	case !flag.TakesValue() && token.HasValue:
		return "", fmt.Errorf("%s takes no value", name)
	case !flag.TakesValue():
		return name, nil
	case !token.HasValue:
		return "", fmt.Errorf("%s needs a value", name)
	case token.Value == "" && name != "--include" && name != "--exclude":
		return "", fmt.Errorf("%s needs a value, and was given an empty one", name)
	case !repeatable && slices.ContainsFunc(earlier, contradicts):
		return "", fmt.Errorf("%s is given twice, with different values", name)
	}
	return spelled, nil
}

// countOperands returns exactly the named operands.
func countOperands(c *cli.Context, names ...string) ([]string, error) {
	args := c.Args().Slice()
	if len(args) != len(names) {
		hint := operandsHint(c.Command, len(names), len(args))
		return nil, usageError(c.Command, fmt.Errorf("expected the operands %s, and got %d%s", cmp.Or(strings.Join(names, " "), "(none)"), len(args), hint))
	}
	return args, nil
}

// operands is countOperands for operands that must be local.
func operands(c *cli.Context, names ...string) ([]string, error) {
	args, err := countOperands(c, names...)
	for _, arg := range args {
		if host, _, err := ssh.Split(arg); host != nil || err != nil {
			return nil, fmt.Errorf("%s looks remote, and must be local here: run this command on that machine, or write %s", text.Quote(arg), text.Quote("./"+arg))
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
