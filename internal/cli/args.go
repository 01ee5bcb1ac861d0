package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"ringsync/internal/text"
)

// normalize rewrites a command line into the one form that urfave/cli reads
// safely: every flag by its long name with its value attached, then "--", then
// the operands. Left alone it would take a flag after an operand for an operand.
func normalize(app *cli.App, args []string) ([]string, error) {
	if len(args) > 0 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	var path []string
	command := rootCommand(app)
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

	p := argParser{command: command, rest: args}
	var operands []string
	for len(p.rest) > 0 {
		var err error
		switch arg := p.next(); {
		case arg == "--":
			operands, p.rest = append(operands, p.rest...), nil
		case strings.HasPrefix(arg, "--"):
			err = p.long(arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			err = p.short(arg[1:])
		default:
			operands = append(operands, arg)
		}
		if err != nil {
			return nil, usageError(command, err)
		}
	}
	if slices.Contains(p.flags, "--help") {
		return append(path, "--help"), nil
	}
	return slices.Concat(path, p.flags, []string{"--"}, operands), nil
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
		problem = "unknown command " + text.Quote(args[0]) + suggest(args[0], "", names)
	}
	return nil, usageError(parent, fmt.Errorf("%s; the commands are %s", problem, strings.Join(names, ", ")))
}

// suggest offers the known word that is most like a mistyped one, if any is near.
func suggest(typed, prefix string, known []string) string {
	best, likeness := "", 0.8
	for _, word := range known {
		if score := smetrics.JaroWinkler(typed, word, 0.7, 4); score > likeness {
			best, likeness = " (did you mean "+prefix+word+"?)", score
		}
	}
	return best
}

type argParser struct {
	command *cli.Command
	rest    []string
	flags   []string
}

func (p *argParser) next() string {
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg
}

func (p *argParser) find(name string) cli.DocGenerationFlag {
	for _, flag := range append([]cli.Flag{cli.HelpFlag}, p.command.Flags...) {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return documented
		}
	}
	return nil
}

func (p *argParser) long(arg string) error {
	name, value, hasValue := strings.Cut(arg, "=")
	flag := p.find(name)
	switch {
	case flag == nil || len(name) == 1:
		var names []string
		for _, flag := range p.command.Flags {
			names = append(names, flag.Names()[0])
		}
		return fmt.Errorf("unknown flag %s%s", text.Quote("--"+name), suggest(name, "--", names))
	case hasValue && !flag.TakesValue():
		return fmt.Errorf("--%s takes no value", name)
	}
	return p.add(flag, value, hasValue)
}

// short reads a cluster such as -nv or -vj4.
func (p *argParser) short(cluster string) error {
	for i, letter := range cluster {
		flag := p.find(string(letter))
		if flag == nil {
			return fmt.Errorf("unknown flag %s", text.Quote("-"+string(letter)))
		}
		if value := cluster[i+1:]; flag.TakesValue() {
			return p.add(flag, strings.TrimPrefix(value, "="), value != "")
		}
		if err := p.add(flag, "", false); err != nil {
			return err
		}
	}
	return nil
}

func (p *argParser) add(flag cli.DocGenerationFlag, value string, hasValue bool) error {
	name := "--" + flag.Names()[0]
	if !flag.TakesValue() {
		p.flags = append(p.flags, name)
		return nil
	}
	if !hasValue && len(p.rest) == 0 {
		return fmt.Errorf("%s needs a value", name)
	}
	if !hasValue {
		value = p.next()
	}
	_, repeatable := flag.(*cli.GenericFlag)
	if value == "" && name != "--include" && name != "--exclude" {
		return fmt.Errorf("%s needs a value, and was given an empty one", name)
	}
	for _, earlier := range p.flags {
		if !repeatable && strings.HasPrefix(earlier, name+"=") && earlier != name+"="+value {
			return fmt.Errorf("%s is given twice, with different values", name)
		}
	}
	p.flags = append(p.flags, name+"="+value)
	return nil
}

// operands returns exactly the named operands, all local.
func operands(c *cli.Context, names ...string) ([]string, error) {
	args := c.Args().Slice()
	if len(args) != len(names) {
		return nil, usageError(c.Command, fmt.Errorf("expected the operands %s, and got %d", cmp.Or(strings.Join(names, " "), "(none)"), len(args)))
	}
	for _, arg := range args {
		if colon := strings.IndexByte(arg, ':'); colon > 0 && !strings.Contains(arg[:colon], "/") {
			return nil, fmt.Errorf("%s looks remote, and ringsync works on local paths only: mount it, or write %s", text.Quote(arg), text.Quote("./"+arg))
		}
	}
	return args, nil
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
