package manifest_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/front/cli"
	"ringsync/internal/test/testenv"
)

// firstManifest was written by the first release, from the tree of awkwardTree. It is never written again.
const firstManifest = "testdata/version1.xxh128"

// awkwardTree makes files that each hold their own name, but for an empty one and a large one.
func awkwardTree(t *testing.T) string {
	dir := t.TempDir()
	contents := map[string]string{"empty": "", "large": strings.Repeat("0123456789\n", 300_000)}
	for _, name := range []string{
		"plain", "dir/sub/clip 1.mov", " spaces ", "#comment", "*star", "-dash", "tab\there", "caf\u00e9", "cafe\u0301", "\ufeffmark",
		"new\nline", "return\r", "back\\slash", "back\\nslash", "all\\\r\nthree", "two\nlines/inside", "latin\xe9\xff",
	} {
		contents[name] = name
	}
	for name, content := range contents {
		path := filepath.Join(dir, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testenv.Check(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func TestFirstManifestStillVerifies(t *testing.T) {
	dir := awkwardTree(t)
	out, code := run("verify", "--strict", "--manifest", firstManifest, dir)
	if code != 0 || !strings.HasPrefix(out, "verified 19 files ") {
		t.Fatalf("exit code %d:\n%s", code, out)
	}

	testenv.Check(t, os.WriteFile(filepath.Join(dir, "new\nline"), []byte("new\nlime"), 0o644))
	out, code = run("verify", "--manifest", firstManifest, dir)
	if code != 1 || !strings.Contains(out, "differing=1") {
		t.Fatalf("with one file damaged, exit code %d:\n%s", code, out)
	}
}

func TestManifestIsStillWrittenInTheFirstFormat(t *testing.T) {
	scratch := t.TempDir()
	out, code := run("sync", "--manifest", scratch+"/manifest", awkwardTree(t), scratch+"/copy")
	if code != 0 {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
	if got, want := sortedLines(t, scratch+"/manifest"), sortedLines(t, firstManifest); !slices.Equal(got, want) {
		t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

func sortedLines(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	return slices.Sorted(strings.Lines(string(data)))
}

func run(args ...string) (stdout string, code int) {
	var out, errOut strings.Builder
	code = cli.Main(append([]string{"ringsync"}, args...), strings.NewReader(""), &out, &errOut)
	return out.String(), code
}
