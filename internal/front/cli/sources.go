package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// partOperands returns the named operands, of which a source that has a destination may be there several times.
func (o *options) partOperands(c *cli.Context, op request.Op, names []string) (sources, dests []string, err error) {
	args := c.Args().Slice()
	switch hasBoth := op.HasSource() && op.HasDest(); {
	case o.into != "" && !hasBoth:
		return nil, nil, usageError(c.Command, errors.New("--into needs sources and a destination"))
	case o.into != "" && len(args) == 0:
		return nil, nil, usageError(c.Command, errors.New("--into needs at least one source"))
	case o.into != "":
		sources, dests = args, []string{o.into}
	case hasBoth && len(args) > 2:
		sources, dests = args[:len(args)-1], args[len(args)-1:]
	default:
		if args, err = countOperands(c, names...); err != nil || !op.HasSource() {
			return nil, args, err
		}
		return args[:1], args[1:], nil
	}
	if o.req.Into = true; o.filesFrom != "" {
		return nil, nil, usageError(c.Command, errors.New("--files-from takes its paths from one source, so it goes with neither --into nor several sources"))
	}
	return sources, dests, nil
}

// refuseExpandedRule catches --exclude *.o without quotes, whose other matches would pass for sources.
func refuseExpandedRule(args, operands []string) error {
	for i := 0; i+2 < len(args) && len(operands) > 2 && args[i] != "--"; i++ {
		name, value, next := args[i], args[i+1], args[i+2]
		if name != "--exclude" && name != "--include" || !slices.Contains(operands, next) || !couldShareGlob(value, next) {
			continue
		}
		if _, err := os.Lstat(value); err == nil {
			return fmt.Errorf("%s follows %s %s, as if the shell had expanded a pattern; put the pattern in quotes, or write %s",
				text.Quote(next), name, text.Quote(value), text.Quote(name+"="+value))
		}
	}
	return nil
}

// couldShareGlob reports two names of one directory with a common extension, or that both are hidden, or a directory that both spell out.
func couldShareGlob(a, b string) bool {
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	areHidden := strings.HasPrefix(nameA, ".") && strings.HasPrefix(nameB, ".")
	return dirA == dirB && (dirA != "" || areHidden || filepath.Ext(a) != "" && filepath.Ext(a) == filepath.Ext(b))
}
