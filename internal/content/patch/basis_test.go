package patch_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/content/delta"
	"ringsync/internal/content/patch"
	"ringsync/internal/test/testenv"
)

func TestBasisIsItsOwnFileAndThenTheOldOne(t *testing.T) {
	testenv.SeedProperties(t, 200)
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		var basis patch.Basis
		var want []byte
		for i, part := range []*patch.Part{&basis.Old, &basis.Own} {
			stretches, size := drawLayout(r)
			content := contentOf(stretches, size)
			for _, s := range stretches {
				content[s.from] += byte(i)
			}
			file := makeFile(t, filepath.Join(dir, []string{"old", "own"}[i]), content, stretches)
			defer file.Close()
			*part = patch.Part{FD: int(file.Fd()), Size: int64(size)}
			want = append(content, want[min(size, len(want)):]...)
		}

		got := bytes.Repeat([]byte{1}, len(want)+10)
		if basis.Read(got, 0); basis.Size() != int64(len(want)) || !bytes.Equal(got, slices.Concat(want, make([]byte, 10))) {
			r.Fatal("it reads other bytes, or no zeros after its end")
		}

		const small, seed = delta.SmallBlock, 5
		first := rapid.IntRange(0, len(want)/small).Draw(r, "first block")
		var sums delta.Sums
		for one := range slices.Chunk(want[first*small:len(want)/small*small], small) {
			sums = sums.With(one, seed)
		}
		buffer := make([]byte, rapid.IntRange(1, 5).Draw(r, "blocks in the buffer")*small)
		if !bytes.Equal(basis.Sums(t.Context(), int64(first*small), sums.Len(), small, seed, buffer), sums) {
			r.Fatal("its sums are not those of its bytes")
		}
	})
}
