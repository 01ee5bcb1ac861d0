package workload

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"
	"unicode/utf8"

	"ringsync/internal/test/testenv"
)

// The sizes are those that the help and the published figures give.
func TestPlans(t *testing.T) {
	for name, want := range map[string][2]int64{
		"chapter": {403, 19}, "small-2k": {2000, 16}, "large": {4, 1024}, "text": {10_000, 39},
		"random": {1, 256}, "folder": {401, 100}, "image": {1, 1024},
	} {
		files, err := Plan(name)
		testenv.Check(t, err)
		var size int64
		for _, f := range files {
			size += f.Size
		}
		if got := [2]int64{int64(len(files)), (size + 1<<19) >> 20}; got != want {
			t.Errorf("%s has %v files and MiB, want %v", name, got, want)
		}
	}
	if _, err := Plan("tiny"); err == nil {
		t.Error("an unknown workload has a plan")
	}
}

func TestWriteRepeatsItselfAndReplacesNothing(t *testing.T) {
	files := []File{{Path: "dir/noise", Size: 5000}, {Path: "words", Size: 3000, Text: true}}
	first, second := t.TempDir(), t.TempDir()
	testenv.Check(t, errors.Join(Write(t.Context(), first, files), Write(t.Context(), second, files)))
	for _, f := range files {
		a, errA := os.ReadFile(first + "/" + f.Path)
		b, errB := os.ReadFile(second + "/" + f.Path)
		testenv.Check(t, errors.Join(errA, errB))
		if !bytes.Equal(a, b) || int64(len(a)) != f.Size || utf8.Valid(a) != f.Text {
			t.Errorf("%+v begins %q, and then %q", f, a[:20], b[:20])
		}
	}
	if err := Write(t.Context(), first, files); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing over a tree gave %v", err)
	}
}
