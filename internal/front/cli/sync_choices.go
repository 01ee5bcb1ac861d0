package cli

import (
	"fmt"
	"math"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/chmod"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/owners"
	"ringsync/internal/sys/fsx"
)

// This file is the flags of sync that pass over files, or give the copies other metadata.

func (f *syncFlags) choiceFlags(deciding string) []cli.Flag {
	const changing = "Changing the copies:"
	return []cli.Flag{
		boolFlag(deciding, "ignore-existing", "leave each file that DST has already as it is"),
		valueFlag(deciding, "min-size", "pass over files that are smaller than `SIZE`"),
		valueFlag(deciding, "max-size", "pass over files that are larger than `SIZE`"),
		repeatedFlag(changing, "chmod", "change modes by `LIST`, such as D755,F644 or go-w",
			func(list string) { f.chmods = append(f.chmods, list) }),
		valueFlag(changing, "chown", "give the copies to `USER:GROUP`, to USER or to :GROUP"),
	}
}

func (f *syncFlags) readChoices(c *cli.Context, run *syncRun) (err error) {
	policy := &run.spec.Policy
	if policy.Skip, err = skipping(c); err != nil {
		return err
	}
	for _, list := range f.chmods {
		changes, err := chmod.Parse(list, fsx.Umask())
		if err != nil {
			return fmt.Errorf("--chmod: %w", err)
		}
		policy.Override.Modes = append(policy.Override.Modes, changes...)
	}
	if policy.Override.ClosesDirectories() {
		f.selection.warn(c, "--chmod closes directories even to their owner; to change only files, put F in front, as in F644")
	}
	return nil
}

func readChown(c *cli.Context, run *syncRun) (err error) {
	switch _, dest := run.ends.here(); {
	case !c.IsSet("chown"):
	case dest == "": // its machine knows the names
		_, _, err = owners.Split(c.String("chown"))
	default:
		err = owners.Resolve(c.String("chown"), &run.spec.Policy.Override)
	}
	return err
}

func skipping(c *cli.Context) (skip plan.Skipping, err error) {
	for _, flag := range []string{"update", "checksum", "no-clobber", "inplace"} {
		if err := conflicts(c, [2]string{"ignore-existing", flag}); err != nil {
			return skip, err
		}
	}
	skip.Existing = c.Bool("ignore-existing")
	sizes := plan.SizeRange{Max: math.MaxInt64}
	if sizes.Min, err = size(c, "min-size", 1); err == nil && c.IsSet("max-size") {
		sizes.Max, err = size(c, "max-size", 1)
	}
	if err == nil && sizes.Min > sizes.Max {
		err = fmt.Errorf("--min-size %s and --max-size %s contradict each other", text.Quote(c.String("min-size")), text.Quote(c.String("max-size")))
	}
	if c.IsSet("min-size") || c.IsSet("max-size") {
		skip.Sizes = &sizes
	}
	return skip, err
}
