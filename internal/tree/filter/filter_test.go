package filter_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/filter"
	"ringsync/walk"
)

func TestPatterns(t *testing.T) {
	// A path that ends in a slash is a directory.
	for pattern, c := range map[string]struct{ matches, misses string }{
		"a":            {"a a/ x/a", "ab ba a/x"},
		"/a":           {"a", "x/a"},
		"a/":           {"a/ x/a/", "a"},
		"a/b":          {"a/b x/a/b", "xa/b a/b/c"},
		"*.o":          {"x.o .o d/x.o", "x.o/y x.oo"},
		"/a/*/c":       {"a/b/c", "a/c a/b/b/c"},
		"a/**/c":       {"a/b/c x/a/b/b/c", "a/c"},
		"**/c":         {"c a/c", "ac"},
		"a/***":        {"a/ a/b a/b/c", "a ab"},
		"?":            {"a \xe9", "é ab"},
		"[!a-c]x":      {"dx", "bx /x"},
		"[[:digit:]]*": {"1a", "a1"},
		`a\b`:          {`a\b`, "ab"},
		`\**`:          {"*x", "x"},
	} {
		var f filter.Rules
		testenv.Check(t, f.Exclude(pattern))
		for want, paths := range map[bool]string{true: c.matches, false: c.misses} {
			for path := range strings.FieldsSeq(paths) {
				name, isDir := strings.CutSuffix(path, "/")
				if f.Excludes(name, isDir) != want {
					t.Errorf("%q on %q: got %v", pattern, path, !want)
				}
			}
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"[a", `*\`, "[[:nope:]]", "- ", strings.Repeat("x", 4097)} {
		if new(filter.Rules).AddPattern(filter.ReadKind(pattern, false)) == nil {
			t.Errorf("%.20q was accepted", pattern)
		}
	}
}

func TestRandomRulesSelectWhatRsyncSelects(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	root := t.TempDir()
	for _, dir := range []string{".", "a", "b", "ab", "a/a", "a/b", "b/a", "a/b/a"} {
		testenv.Check(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
		for _, name := range []string{"c", "ba", "a.o"} {
			testenv.Check(t, os.WriteFile(filepath.Join(root, dir, name), nil, 0o644))
		}
	}
	pieces := []string{"a", "b", "c", "/", "/", "*", "*", "**", "?", "[ab]", "[!a]", ".o", "/***", "[", `\`, "[[:no:]]"}
	random := rand.New(rand.NewPCG(7, 7))
	for range 80 {
		var rules filter.Rules
		args := []string{"-rn", "--out-format=%n"}
		for range 1 + random.IntN(3) {
			pattern := ""
			for range 1 + random.IntN(4) {
				pattern += pieces[random.IntN(len(pieces))]
			}
			rule := fmt.Sprintf("%c %s", "--+"[random.IntN(3)], pattern)
			testenv.Check(t, rules.Exclude(rule))
			args = append(args, "--exclude="+rule)
		}
		out, err := exec.Command("rsync", append(args, root+"/", t.TempDir())...).Output()
		testenv.Check(t, err)
		want := strings.Fields(strings.ReplaceAll(string(out), "/\n", "\n"))
		want = slices.DeleteFunc(want, func(path string) bool { return path == "." })
		slices.Sort(want)
		var got []string
		testenv.Check(t, walk.Each(t.Context(), root, walk.Options{Filter: &rules}, 1, func(path string, _ *unix.Stat_t, _ error) { got = append(got, path) }))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%q:\n got %v\nwant %v", args[2:], got, want)
		}
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"*.o", "/a/**/b/", "[!a-z]", "[[:alpha:]-]", `\[*`, "[]]", "a/***", "+ x", "\xff?", "[a-\\"} {
		f.Add(seed, "a/x.o")
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		var arbitrary filter.Rules
		if arbitrary.Exclude(pattern) == nil {
			arbitrary.Excludes(name, true) // must not panic
		}
		if name == "" || len(name) > 1000 || strings.Contains(name, "/") {
			return
		}
		var escaped strings.Builder
		for i := range len(name) {
			escaped.WriteString(`\` + name[i:i+1])
		}
		var exact filter.Rules
		testenv.Check(t, exact.Exclude("?"+escaped.String()))
		if !exact.Excludes("d/x"+name, false) || exact.Excludes("d/x"+name+"y", false) {
			t.Errorf("escaping %q does not match exactly that", name)
		}
	})
}
