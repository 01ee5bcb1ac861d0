package verify_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/verify"
	"ringsync/walk"
)

// sumOfOne is the hash of what makeTree puts in each file.
const sumOfOne = "06567c16a1de182538d12e73f626d650"

func makeTree(t *testing.T, names ...string) string {
	files, root := fstest.MapFS{}, t.TempDir()
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte("one\n")}
	}
	testenv.Check(t, os.CopyFS(root, files))
	return root
}

// found keeps all findings but those of metadata.
type found []string

func (f *found) add(finding verify.Finding) {
	switch finding.Kind {
	case verify.Failed:
		*f = append(*f, finding.Err.Error())
	case verify.Extra, verify.Missing:
		*f = append(*f, string(finding.Kind)+" "+finding.Path)
	}
}

func (f found) expect(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(f)
	if !slices.Equal(f, want) {
		t.Errorf("found %q, want %q", f, want)
	}
}

func TestNilReport(t *testing.T) {
	summary, err := verify.Trees(t.Context(), makeTree(t, "a"), makeTree(t), verify.Options{}, nil)
	if err != nil || summary.Missing != 1 {
		t.Errorf("Trees: %+v, %v", summary, err)
	}
	summary, err = verify.Manifest(t.Context(), strings.NewReader(sumOfOne+"  a\n"), makeTree(t), verify.Options{}, nil)
	if err != nil || summary.Missing != 1 {
		t.Errorf("Manifest: %+v, %v", summary, err)
	}
}

func TestProgressAddsUpToTheSummary(t *testing.T) {
	large := bytes.Repeat([]byte("x"), 9<<20+1)
	src, dst := makeTree(t, "same", "missing"), makeTree(t, "same")
	for name, pair := range map[string][2][]byte{
		"odd": {large[:7], large[:7]}, "large": {large, large},
		"damaged": {large, append([]byte("y"), large[1:]...)}, "short": {large[:9], large[:8]},
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(src, name), pair[0], 0o644))
		testenv.Check(t, os.WriteFile(filepath.Join(dst, name), pair[1], 0o644))
	}
	var files, total atomic.Int64
	opts := verify.Options{Progress: func(f, b int64) { files.Add(f); total.Add(b) }}
	check := func(summary verify.Summary, err error) {
		t.Helper()
		testenv.Check(t, err)
		if f, b := files.Swap(0), total.Swap(0); f == 0 || f != summary.Files || b != summary.Bytes {
			t.Errorf("progress was %d files and %d bytes, the summary %+v", f, b, summary)
		}
	}
	check(verify.Trees(t.Context(), src, dst, opts, nil))
	list := sumOfOne + "  same\n" + sumOfOne + "  large\n" + sumOfOne + "  missing\n"
	check(verify.Manifest(t.Context(), strings.NewReader(list), dst, opts, nil))
}

// markedFilter excludes *.o below each directory that holds a file named mark.
type markedFilter struct{ on bool }

func (m markedFilter) Excludes(path string, _ bool) bool {
	return m.on && strings.HasSuffix(path, ".o")
}

func (m markedFilter) In(dir int, _ string) (walk.Filter, error) {
	return markedFilter{m.on || unix.Faccessat(dir, "mark", unix.F_OK, 0) == nil}, nil
}

func TestRulesOfADirectoryCount(t *testing.T) {
	opts := verify.Options{Strict: true, Select: walk.Options{Filter: markedFilter{}}}
	src, dst := makeTree(t, "a/mark"), makeTree(t, "a/mark", "a/x.o", "a/old/deep/y.o", "x.o")
	var inTrees, inManifest found
	_, err := verify.Trees(t.Context(), src, dst, opts, inTrees.add)
	testenv.Check(t, err)
	inTrees.expect(t, "extra x.o")

	list := sumOfOne + "  a/mark\n" + sumOfOne + "  a/gone/gone.o\n" + sumOfOne + "  gone.o\n"
	_, err = verify.Manifest(t.Context(), strings.NewReader(list), dst, opts, inManifest.add)
	testenv.Check(t, err)
	inManifest.expect(t, "extra x.o", "missing gone.o")
}

func TestDamagedLinesDoNotStopTheRest(t *testing.T) {
	list := sumOfOne + "  a\n\x00\x00\x00\n" + strings.Repeat("x", 9<<20) + "\r\n" + sumOfOne + "  b\n# \x00\n" + sumOfOne + "  gone"
	var findings found
	summary, err := verify.Manifest(t.Context(), strings.NewReader(list), makeTree(t, "a", "b"), verify.Options{}, findings.add)
	if err != nil || summary.Files != 2 {
		t.Errorf("%+v, %v", summary, err)
	}
	const nul = "a NUL byte, but lines of text were expected"
	findings.expect(t, "manifest: line 2: "+nul, "manifest: line 3: longer than 4 MiB", "manifest: line 5: "+nul, "missing gone")
}
