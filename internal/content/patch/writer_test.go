package patch_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/content/patch"
	"ringsync/internal/test/testenv"
)

const block = 4 << 10

// stretch is some data in a file that is otherwise a hole.
type stretch struct{ from, to int }

// drawLayout returns stretches in order, and the file's size.
func drawLayout(t *rapid.T) (stretches []stretch, size int) {
	for range rapid.IntRange(0, 6).Draw(t, "stretches") {
		from := size + rapid.SampledFrom([]int{0, 0, 0, 1, block, 5*block + 7}).Draw(t, "hole")
		size = from + rapid.SampledFrom([]int{1, 100, block - 1, block, 3 * block, 40_000}).Draw(t, "length")
		stretches = append(stretches, stretch{from, size})
	}
	return stretches, size + rapid.SampledFrom([]int{0, 0, 1, 9 * block}).Draw(t, "last hole")
}

// contentOf has the same byte at the same place in every layout, so that versions share much.
func contentOf(stretches []stretch, size int) []byte {
	all, content := make([]byte, size), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(all)
	for _, s := range stretches {
		copy(content[s.from:s.to], all[s.from:])
	}
	return content
}

func makeFile(t *testing.T, path string, content []byte, stretches []stretch) *os.File {
	file, err := os.Create(path)
	testenv.Check(t, err)
	testenv.Check(t, file.Truncate(int64(len(content))))
	for _, s := range stretches {
		_, err := file.WriteAt(content[s.from:s.to], int64(s.from))
		testenv.Check(t, err)
	}
	return file
}

// equalBytes counts those of a stretch that lie in blocks which the old content has too.
func equalBytes(old, fresh []byte, s stretch) (equal int64) {
	for from := s.from; from < min(s.to, len(old)); {
		to := min(from/block*block+block, s.to, len(old))
		if bytes.Equal(old[from:to], fresh[from:to]) {
			equal += int64(to - from)
		}
		from = to
	}
	return equal
}

func TestAnyOldContentBecomesTheNew(t *testing.T) {
	testenv.SeedProperties(t, 300)
	path := filepath.Join(t.TempDir(), "file")
	var writer patch.Writer // one for all files, as in a run
	rapid.Check(t, func(r *rapid.T) {
		had, oldSize := drawLayout(r)
		old := contentOf(had, oldSize)
		for _, s := range had {
			if rapid.Bool().Draw(r, "damaged") {
				old[rapid.IntRange(s.from, s.to-1).Draw(r, "at")]++
			}
		}
		_ = os.Remove(path)
		file := makeFile(t, path, old, had)
		defer file.Close()

		writer.Start(int(file.Fd()), int64(oldSize))
		for range rapid.IntRange(1, 2).Draw(r, "attempts") {
			writes, size := drawLayout(r)
			fresh := contentOf(writes, size)
			var given, equal int64
			for _, s := range writes {
				_, err := writer.WriteAt(fresh[s.from:s.to], int64(s.from))
				testenv.Check(t, err)
				given, equal = given+int64(s.to-s.from), equal+equalBytes(old, fresh, s)
			}
			testenv.Check(t, writer.Finish(int64(size)))
			if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, fresh) {
				r.Fatalf("the file has other content: %d bytes, want %d; %v", len(got), size, err)
			}
			if writer.Kept != equal || writer.Written < given-equal {
				r.Fatalf("kept %d and wrote %d of %d bytes, of which %d were equal", writer.Kept, writer.Written, given, equal)
			}
			old = fresh
			writer.Restart()
		}
	})
}

// The file is open only for reading, so any write would fail.
func TestEqualBlocksAreNotWritten(t *testing.T) {
	path, stretches := filepath.Join(t.TempDir(), "file"), []stretch{{0, 3 * block}, {64 * block, 70*block + 5}}
	content := contentOf(stretches, 70*block+5)
	testenv.Check(t, makeFile(t, path, content, stretches).Close())
	file, err := os.Open(path)
	testenv.Check(t, err)
	defer file.Close()

	var writer patch.Writer
	writer.Start(int(file.Fd()), int64(len(content)))
	_, err = writer.WriteAt(content, 0)
	testenv.Check(t, err)
	testenv.Check(t, writer.Finish(int64(len(content))))

	changed := slices.Clone(content)
	changed[block]++
	writer.Restart()
	if _, err := writer.WriteAt(changed, 0); err == nil {
		t.Fatal("a block that differs was not written, or the failure was hidden")
	}
}
