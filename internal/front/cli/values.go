package cli

import (
	"fmt"
	"math"
	"strconv"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/model/text"
)

const maxJobs = job.MaxJobs

func boolFlag(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func valueFlag(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Category: category, Name: name, Aliases: aliases, Usage: usage}
}

// repeatedFlag hands each value to add, untouched and in command-line order.
func repeatedFlag(category, name, usage string, add func(string)) cli.Flag {
	return &cli.GenericFlag{Category: category, Name: name, Usage: usage, Value: collector(add)}
}

type collector func(string)

func (c collector) Set(value string) error { c(value); return nil }
func (c collector) String() string         { return "" }

// number reads a flag that is a whole number within limits, or 0 if it is not given.
func number(c *cli.Context, name string, least, most int64) (int64, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	n, err := strconv.ParseInt(c.String(name), 10, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("--%s %s: expected a whole number from %d to %d", name, text.Quote(c.String(name)), least, most)
	}
	return n, nil
}

// size reads a flag that is a size, or 0 if it is not given.
func size(c *cli.Context, name string, bareUnit float64) (int64, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	n, err := text.ParseSize(c.String(name), bareUnit)
	if err != nil {
		return 0, fmt.Errorf("--%s %s: %w", name, text.Quote(c.String(name)), err)
	}
	return int64(math.Ceil(n)), nil
}

// conflicts refuses the first pair of flags that are both given.
func conflicts(c *cli.Context, pairs ...[2]string) error {
	for _, pair := range pairs {
		if c.IsSet(pair[0]) && c.IsSet(pair[1]) {
			return fmt.Errorf("--%s and --%s contradict each other", pair[0], pair[1])
		}
	}
	return nil
}
