package help

import (
	"slices"
	"strings"
	"testing"
)

func TestLongTextFitsAndLosesNoWord(t *testing.T) {
	for n := 15; n < 60; n++ {
		long := strings.Repeat("word ", n) + strings.Repeat("x", n%5+1)
		page := Page{
			Name: "name", Summary: long, Usage: long, Description: long + "\n\n  " + long + "\n  term  " + long,
			Commands: []Row{{"command", long}},
			Groups:   []Group{{"Heading:", []Flag{{[]string{"-a"}, "N", long}, {[]string{"--" + strings.Repeat("b", 80)}, "", long}}}},
		}.String()
		if got := strings.Count(page, "word"); got != 8*n {
			t.Fatalf("%d of %d words are left:\n%s", got, 8*n, page)
		}
		if slices.ContainsFunc(strings.Split(page, "\n"), func(line string) bool { return len(line) > 100 }) {
			t.Fatalf("too wide:\n%s", page)
		}
	}
}

func TestExamplesAndRowsKeepTheirShape(t *testing.T) {
	for text, want := range map[string]string{
		"  ringsync sync source destination": "  ringsync sync source \\\n    destination",
		"  cold  copy what is on the disk":   "  cold  copy what is on the\n        disk",
	} {
		if got := Text(text, 30); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}
