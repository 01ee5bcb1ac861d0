// Command ringsync copies directory trees with all their metadata, and verifies the copy.
package main

import (
	"os"

	"ringsync/internal/front/cli"
	"ringsync/internal/model/release"
)

func main() {
	release.SetSource(source)
	cli.HandOver(os.Args)
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
