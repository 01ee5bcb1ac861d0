package cli

import (
	"github.com/urfave/cli/v2"

	"ringsync/internal/doctor"
)

func doctorCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "show what this kernel, these limits and a filesystem allow",
		UsageText:   "ringsync doctor [flags] [PATH]",
		Description: "Tries each thing, changes no setting, and says how to mend what it finds.\n\n  ringsync doctor /mnt/backup",
		Flags:       []cli.Flag{jsonFlag("")},
		Action: func(c *cli.Context) error {
			path, err := optionalOperand(c, "PATH")
			if err != nil {
				return err
			}
			return term.whileChanging(c.Context, func() error {
				report, err := doctor.Examine(path)
				if err == nil {
					term.printResult(report)
				}
				return err
			})
		},
	}
}
