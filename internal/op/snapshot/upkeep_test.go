package snapshot

import (
	"slices"
	"testing"

	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
)

func TestInodeTableReadsEachOnceBeyondItsMemory(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	table, reads := newInodeTable(), 0
	table.inMemory = 10
	defer table.close()
	const inodes = 3000
	for i := range 2 * inodes {
		id := meta.ID{Dev: uint64(i % 2), Ino: uint64(i % inodes / 2)}
		want := index.Sum{byte(id.Dev), byte(id.Ino), byte(id.Ino >> 8)}
		if got, err := table.once(id, func() (index.Sum, error) { reads++; return want, nil }); err != nil || got != want {
			t.Fatalf("%v: %v, %v", id, got, err)
		}
	}
	if reads != inodes || len(table.sums) != 10 || len(table.levels) < 3 {
		t.Fatalf("%d reads, %d in memory, %d levels", reads, len(table.sums), len(table.levels))
	}
}

func TestLastFull(t *testing.T) {
	for _, c := range []struct {
		why    string
		counts []int64
		now    int64
		want   int
	}{
		{"a wipe", []int64{500, 502}, 1, 0},
		{"a wipe that one run saw half done", []int64{300, 500}, 200, 1},
		{"a small source", []int64{12}, 1, 0},
		{"less than half", []int64{500}, 260, -1},
		{"a few files", []int64{6}, 1, -1},
	} {
		if got, isLost := lastFull(c.counts), isMostLost(slices.Max(c.counts), c.now); isLost != (c.want >= 0) || isLost && got != c.want {
			t.Errorf("%s: got %d, %v", c.why, got, isLost)
		}
	}
}
