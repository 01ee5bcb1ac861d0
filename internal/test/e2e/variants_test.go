package e2e

import (
	"io/fs"
	"path/filepath"
	"testing"

	"ringsync/internal/test/testenv"
)

// forVariants runs a test once for each variant, in parallel, each in a box of its own.
func forVariants(t *testing.T, variants []string, test func(b *box, variant string)) {
	t.Parallel()
	forVariantsInTurn(t, variants, func(b *box, variant string) {
		b.Parallel()
		test(b, variant)
	})
}

func forVariantsInTurn(t *testing.T, variants []string, test func(b *box, variant string)) {
	for _, variant := range variants {
		t.Run(variant, func(t *testing.T) { test(newBox(t), variant) })
	}
}

// attempt runs a script that may rightly end in more than one way.
func (b *box) attempt(script string) (code int, out output) {
	b.Helper()
	text, err := b.command(script).CombinedOutput()
	return exitCode(b.T, err), printed(b.T, string(text))
}

// failsOrRefuses demands exit code 1 or 2, for a danger that may be seen before the run or during it.
func (b *box) failsOrRefuses(script string) output {
	b.Helper()
	code, out := b.attempt(script)
	if code != 1 && code != 2 {
		b.Fatalf("%s\nexit code %d, want 1 or 2:\n%s", script, code, out.text)
	}
	return out
}

// idleSummary matches the whole output of a run that did nothing and said nothing else.
const idleSummary = `\A(synced|would sync) 0 files 0 bytes engine=\S+ ms=\d+( unchanged=\d+)?( verified=\d+)?\n\z`

// temporariesIn lists the temporary entries in a tree.
func (b *box) temporariesIn(name string) (paths []string) {
	testenv.Check(b, filepath.WalkDir(b.path(name)+"/", func(path string, _ fs.DirEntry, err error) error {
		if isTemporary(path) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (b *box) expectNoTemporaries(name string) {
	b.Helper()
	if left := b.temporariesIn(name); len(left) > 0 {
		b.Fatalf("left behind: %q", left)
	}
}
