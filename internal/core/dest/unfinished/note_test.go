package unfinished

import (
	"os"
	"testing"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestReadNote(t *testing.T) {
	for name, c := range map[string]struct {
		text, of        string
		hasFile, isGone bool
	}{
		"names its file":             {"f", "f", true, false},
		"is empty, from a full disk": {"", "f", true, false},
		"was copied with its file":   {"f\x001 1.0\x002 2.0", "f", true, false},
		"has lost its file":          {"f", "f", false, true},
		"is empty, and has no file":  {"", "", false, true},
	} {
		root, own := t.TempDir(), fsx.TornName("f")
		testenv.Check(t, os.WriteFile(root+"/"+own, []byte(c.text), 0o600))
		if c.hasFile {
			testenv.Check(t, os.WriteFile(root+"/f", nil, 0o600))
		}
		dir, err := fsx.OpenRoot(root)
		testenv.Check(t, err)
		of, verdict := ReadNote(dir, own, 0)
		if isGone := verdict == Gone; of != c.of || isGone != c.isGone {
			t.Errorf("a note that %s: of %q, gone %v", name, of, isGone)
		}
		fsx.Close(dir)
	}
}
