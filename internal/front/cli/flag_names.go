package cli

import "github.com/urfave/cli/v2"

// standardFlag is all that urfave/cli asks of its own flag types.
type standardFlag interface {
	cli.ActionableFlag
	cli.CategorizableFlag
	cli.DocGenerationFlag
	cli.RequiredFlag
}

type flagWithNames struct {
	standardFlag
	names []string
}

func (f flagWithNames) Names() []string { return f.names }

// rememberFlagNames saves a fifth of the start-up time. For each flag that is
// read, urfave/cli asks every flag for its names, and finds those with a regexp.
func rememberFlagNames(command *cli.Command) {
	if command == nil {
		return
	}
	for i, flag := range command.Flags {
		if standard, ok := flag.(standardFlag); ok {
			command.Flags[i] = flagWithNames{standard, flag.Names()}
		}
	}
}
