package promises

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

var appendNew = flag.Bool("append", false, "add what is new to the listings in testdata")

// expectListed compares what the product offers with a listing. Appending
// never removes a line, so it cannot hide a broken promise.
func expectListed(t *testing.T, name string, offered []string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	listed := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })

	for _, line := range without(listed, offered) {
		t.Errorf("promised in %s, but gone or changed: %s", name, line)
	}
	added := without(offered, listed)
	switch {
	case len(added) == 0 || t.Failed():
	case *appendNew:
		all := slices.Sorted(slices.Values(slices.Concat(listed, added)))
		testenv.Check(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	default:
		t.Errorf("not in %s:\n%s\nTo promise these for good, run: go test ./internal/test/promises -append", name, strings.Join(added, "\n"))
	}
}

// without returns the lines that are not among the others, sorted and each once.
func without(lines, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	slices.Sort(rest)
	return slices.Compact(rest)
}
