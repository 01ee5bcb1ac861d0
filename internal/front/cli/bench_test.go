package cli

import (
	"fmt"
	"strings"
	"testing"

	"ringsync/internal/bench"
	"ringsync/internal/bench/workload"
	"ringsync/internal/test/testenv"
)

func TestBenchWordsAreThoseOfItsProgram(t *testing.T) {
	var help strings.Builder
	Main([]string{"ringsync", "bench", "--help-all"}, strings.NewReader(""), &help, &help)
	for words, want := range map[string]string{benchWorkloads: fmt.Sprint(workload.Names()), benchModes: fmt.Sprint(bench.Modes())} {
		if "["+words+"]" != want {
			t.Errorf("completion offers %s, want %s", words, want)
		}
		for word := range strings.FieldsSeq(words) {
			if !strings.Contains(help.String(), "  "+word+"  ") {
				t.Errorf("the help does not describe %s", word)
			}
		}
	}
}

func TestRingsyncLinksNoBenchmark(t *testing.T) {
	testenv.NeedTools(t, "go")
	for line := range strings.Lines(testenv.Run(t, "go", "list", "-deps", "ringsync")) {
		if strings.HasPrefix(line, "ringsync/internal/bench") || strings.Contains(line, "go-fuse") {
			t.Errorf("ringsync links %s", line)
		}
	}
}
