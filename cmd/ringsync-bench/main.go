// Command ringsync-bench is what `ringsync bench` runs. It is a program of its
// own because no copy needs it, and because importing go-fuse links the C
// library and opens descriptors before main. Every sync would pay for that.
package main

import (
	"os"

	"ringsync/internal/bench/command"
)

func main() { os.Exit(command.Main(os.Args[1:])) }
