// Command gen writes a workload: go run ./internal/bench/workload/gen NAME DIR
package main

import (
	"fmt"
	"os"

	"ringsync/internal/bench/workload"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: gen NAME DIR, where NAME is one of", workload.Names())
		os.Exit(2)
	}
	files, err := workload.Plan(os.Args[1])
	if err == nil {
		err = workload.Write(os.Args[2], files)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}
