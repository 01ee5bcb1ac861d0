package command

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestFlagsChooseTheCases(t *testing.T) {
	for line, want := range map[string]string{
		"":                                      "[{chapter warm} {chapter cold}]",
		"--workload=small,large --mode=warm":    "[{small warm} {large warm}]",
		"--mode=verify,hash -- -tree":           "[{ verify} { hash}]",
		"--cases=text:remote,small:unchanged":   "[{text remote} {small unchanged}]",
		"--syscalls=true --workload=small-2k":   "[{small-2k warm} {small-2k cold}]",
		"--json --runs 1 --mode remote ./photo": "[{ remote}]",
	} {
		if r, err := parse(strings.Fields(line)); err != nil || fmt.Sprint(r.Cases) != want {
			t.Errorf("%q: got %v, %v, want %s", line, r.Cases, err, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("TMPDIR", "")
	if r, err := parse(nil); err != nil || r.Runs != 5 || r.Delay != 50*time.Millisecond || r.ScratchIn != "/var/tmp" || r.Only != nil {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestRefusedFlags(t *testing.T) {
	for line, want := range map[string]string{
		"--runs=0":                       "from 1 to 1000",
		"--runs=many":                    "from 1 to 1000",
		"--workload=tiny":                "--workload tiny: expected one of",
		"--mode=warm,":                   "expected one of",
		"--cases=small":                  "a colon",
		"--cases=small:warm --mode=cold": "--cases and --mode contradict",
		"--syscalls --drop-caches":       "--syscalls and --drop-caches contradict",
		"--workload=small tree":          "either DIR or --workload",
		"--delay=5ms":                    "needs a remote mode",
		"--mode=remote --delay=2s":       "from 0 to 1s",
		"--also=flags.go":                "path of a program",
		"--svg=missing/chart.svg":        "write chart in",
		"one two":                        "at most one DIR",
	} {
		if _, err := parse(strings.Fields(line)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}
