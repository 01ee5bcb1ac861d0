package delta_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/content/delta"
	"ringsync/internal/test/testenv"
)

func drawContent(t *rapid.T) []byte {
	size := rapid.SampledFrom([]int{0, 1, 100, 2 * kib, 5000, 64 * kib, 200_001, mib + 70_000}).Draw(t, "size")
	switch period := rapid.SampledFrom([]int{0, 0, 0, 1, 3, 2 * kib, 5000}).Draw(t, "period"); period {
	case 0:
		return noise(rapid.Uint64Range(0, 999).Draw(t, "seed"), size)
	case 1:
		return make([]byte, size)
	default:
		return bytes.Repeat(noise(1, period), size/period+1)[:size]
	}
}

func drawEdit(t *rapid.T, data []byte) []byte {
	from := len(data) * rapid.IntRange(0, 64).Draw(t, "place") / 64
	from -= from % rapid.SampledFrom([]int{1, 2 * kib, 64 * kib}).Draw(t, "alignment")
	to := min(from+rapid.SampledFrom([]int{1, 100, 4 * kib, 70_000, 300 * kib}).Draw(t, "length"), len(data))
	switch rapid.SampledFrom([]string{"overwrite", "insert", "delete", "move", "repeat", "hole"}).Draw(t, "edit") {
	case "overwrite":
		copy(data[from:to], noise(1000+uint64(from), to-from))
	case "insert":
		return slices.Concat(data[:from], drawContent(t), data[from:])
	case "delete":
		return slices.Delete(data, from, to)
	case "move":
		return slices.Concat(data[from:to], data[:from], data[to:])
	case "repeat":
		return slices.Concat(data, data[from:to])
	case "hole":
		clear(data[from:to])
	}
	return data
}

func TestPartsRebuildTheFile(t *testing.T) {
	testenv.SeedProperties(t, 300)
	rapid.Check(t, func(t *rapid.T) {
		old := slices.Concat(drawContent(t), drawContent(t), drawContent(t))
		fresh := slices.Clone(old)
		for range rapid.IntRange(0, 5).Draw(t, "edits") {
			fresh = drawEdit(t, fresh)
		}
		// None is a file built beside the old one, some is a partial file, and all is an update in place.
		overwritten := len(old) * rapid.SampledFrom([]int{0, 1, 4, 7, 7}).Draw(t, "sevenths overwritten") / 7
		b := newBuilder(old, overwritten, len(fresh))
		b.late, b.room = rapid.Bool().Draw(t, "late"), rapid.SampledFrom([]int{0, 100 * kib, 16 * mib}).Draw(t, "room")
		block := rapid.SampledFrom([]int{delta.BlockSize(int64(len(old))), 8 * kib, 64 * kib}).Draw(t, "block")
		writeSize := rapid.SampledFrom([]int{777, 4 * kib, 256 * kib, 3 * mib}).Draw(t, "write size")
		var isHole func([]byte) bool
		if rapid.Bool().Draw(t, "sparse") {
			isHole = func(piece []byte) bool { return bytes.Count(piece, []byte{0}) == len(piece) }
		}
		if err := b.send(fresh, block, writeSize, isHole); err != nil {
			t.Fatal(err)
		}
	})
}
