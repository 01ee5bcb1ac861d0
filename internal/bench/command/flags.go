package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/bench"
	"ringsync/internal/bench/workload"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/operand"
)

// request is all that a command line asks for.
type request struct {
	bench.Options
	syscalls, json bool
	svg            string
}

// given holds the values of the flags on a command line, by name.
type given map[string]string

func parse(args []string) (r request, err error) {
	set := flag.NewFlagSet("ringsync-bench", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, name := range []string{"workload", "mode", "cases", "also", "only", "runs", "delay", "scratch", "svg"} {
		set.String(name, "", "")
	}
	set.BoolVar(&r.DropCaches, "drop-caches", false, "")
	set.BoolVar(&r.syscalls, "syscalls", false, "")
	set.BoolVar(&r.json, "json", false, "")
	if err := set.Parse(args); err != nil {
		return r, err
	}
	if set.NArg() > 1 {
		return r, fmt.Errorf("expected flags and then at most one DIR, and got %d operands", set.NArg())
	}
	flags := given{}
	set.Visit(func(f *flag.Flag) { flags[f.Name] = f.Value.String() })

	r.Tree, r.svg = set.Arg(0), flags["svg"]
	r.ScratchIn = cmp.Or(flags["scratch"], os.Getenv("TMPDIR"), "/var/tmp") // not /tmp, which is often in memory
	r.Only = list(flags["only"])
	var runsErr, casesErr, alsoErr, delayErr error
	r.Runs, runsErr = runs(cmp.Or(flags["runs"], "5"))
	r.Cases, casesErr = flags.cases(r.Tree != "")
	r.Also, alsoErr = otherBuilds(flags["also"])
	r.Delay, delayErr = roundTrip(flags["delay"], r.UsesSSH())
	return r, cmp.Or(flags.conflict(r.Tree != ""), runsErr, casesErr, alsoErr, delayErr, checkChartPlace(r.svg))
}

func list(words string) []string {
	if words == "" {
		return nil
	}
	return strings.Split(words, ",")
}

func (g given) conflict(ownTree bool) error {
	for _, generated := range []string{"workload", "cases"} {
		if ownTree && g[generated] != "" {
			return errors.New("give either DIR or --" + generated)
		}
	}
	for _, rule := range [][]string{
		{"syscalls", "mode", "cases", "also", "only", "runs", "delay", "drop-caches", "svg"},
		{"cases", "workload", "mode"},
	} {
		for _, other := range rule[1:] {
			if g[rule[0]] != "" && g[other] != "" {
				return fmt.Errorf("--%s and --%s contradict each other", rule[0], other)
			}
		}
	}
	return nil
}

func runs(word string) (int, error) {
	n, err := strconv.Atoi(word)
	if err != nil || n < 1 || n > 1000 {
		return 0, fmt.Errorf("--runs %s: expected a whole number from 1 to 1000", text.Quote(word))
	}
	return n, nil
}

// checkChartPlace fails now, which is better than after the wait.
func checkChartPlace(path string) error {
	if path == "" {
		return nil
	}
	dir, _ := operand.Split(path)
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return problem.Entry("write chart in", dir, err)
	}
	return nil
}

func roundTrip(word string, remote bool) (time.Duration, error) {
	delay, err := time.ParseDuration(cmp.Or(word, "50ms"))
	switch {
	case err != nil || delay < 0 || delay > time.Second:
		return 0, fmt.Errorf("--delay %s: expected a time from 0 to 1s, such as 20ms", text.Quote(word))
	case word != "" && !remote:
		return 0, errors.New("--delay needs a remote mode, such as --mode remote")
	}
	return delay, nil
}

// cases returns the pairs in --cases, or else every workload in every mode.
func (g given) cases(ownTree bool) ([]bench.Case, error) {
	if g["cases"] != "" {
		return parseCases(g["cases"])
	}
	workloads, workloadErr := choices("workload", cmp.Or(g["workload"], "chapter"), workload.Names())
	modes, modeErr := choices("mode", cmp.Or(g["mode"], "warm,cold"), bench.Modes())
	if ownTree {
		workloads = []string{""}
	}
	var cases []bench.Case
	for _, name := range workloads {
		for _, mode := range modes {
			cases = append(cases, bench.Case{Workload: name, Mode: mode})
		}
	}
	return cases, cmp.Or(workloadErr, modeErr)
}

func parseCases(pairs string) ([]bench.Case, error) {
	var cases []bench.Case
	for _, pair := range list(pairs) {
		name, mode, _ := strings.Cut(pair, ":")
		if !slices.Contains(workload.Names(), name) || !slices.Contains(bench.Modes(), bench.Mode(mode)) {
			return nil, fmt.Errorf("--cases %s: expected one of %v, a colon, and one of %v", text.Quote(pair), workload.Names(), bench.Modes())
		}
		cases = append(cases, bench.Case{Workload: name, Mode: bench.Mode(mode)})
	}
	return cases, nil
}

// otherBuilds makes the paths absolute, so that none is also a contender's name.
func otherBuilds(words string) ([]string, error) {
	var paths []string
	for _, word := range list(words) {
		path, err := filepath.Abs(word)
		if err == nil {
			_, err = exec.LookPath(path)
		}
		if err != nil {
			return nil, fmt.Errorf("--also %s: expected the path of a program", text.Quote(word))
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// choices reads a flag that is a list of known words.
func choices[Word ~string](name, words string, known []Word) ([]Word, error) {
	var chosen []Word
	for _, word := range list(words) {
		if !slices.Contains(known, Word(word)) {
			return nil, fmt.Errorf("--%s %s: expected one of %v", name, text.Quote(word), known)
		}
		chosen = append(chosen, Word(word))
	}
	return chosen, nil
}
