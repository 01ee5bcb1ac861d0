package cli

import "github.com/urfave/cli/v2"

func snapshotCommand(*terminal) *cli.Command {
	return &cli.Command{Name: "snapshot", Usage: "keep a dated copy of SRC in DIR", UsageText: "ringsync snapshot [flags] SRC DIR", Hidden: true}
}
