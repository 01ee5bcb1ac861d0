// Command ringsync copies directory trees with all their metadata, and verifies the copy.
package main

import (
	"os"

	"ringsync/internal/front/cli"
)

func main() {
	cli.HandOver(os.Args)
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
