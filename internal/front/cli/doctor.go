package cli

import (
	"github.com/urfave/cli/v2"

	"ringsync/internal/teach/doctor"
)

func doctorCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "check which features work on this machine and filesystem",
		UsageText:   "ringsync doctor [flags] [PATH]",
		Description: "Tries the kernel features that ringsync uses, and with PATH, those of its filesystem.\nSays how to fix each problem that it finds. Changes no setting.\n\n  ringsync doctor /mnt/backup",
		Flags:       table(jsonFlag(term)),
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
