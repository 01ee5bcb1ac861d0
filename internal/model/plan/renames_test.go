package plan_test

import (
	"slices"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestRenameKeyHasTheTimeAsItIsStored(t *testing.T) {
	written, far := meta.Time{Sec: 1_600_000_001, Nsec: 123_456_789}, meta.Time{Sec: 1 << 40, Nsec: 5}
	for name, c := range map[string]struct {
		precision   int64
		mtime, want meta.Time
	}{
		"not known":      {0, written, written},
		"nanoseconds":    {1, written, written},
		"NTFS":           {100, written, meta.Time{Sec: written.Sec, Nsec: 123_456_700}},
		"exFAT":          {1e7, written, meta.Time{Sec: written.Sec, Nsec: 120_000_000}},
		"FAT":            {2e9, written, meta.Time{Sec: written.Sec - 1}},
		"a far-off date": {2e9, far, far},
	} {
		got := plan.KeyOf(&meta.Stat{Size: 9, Mtime: c.mtime}, plan.Traits{Precision: c.precision})
		if want := (plan.RenameKey{Size: 9, Mtime: c.want}); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestWhichExtrasAreRenamed(t *testing.T) {
	for _, c := range []struct {
		links        uint32
		isToGo, want bool
	}{{1, true, true}, {1, false, false}, {2, true, false}, {2, false, false}} {
		if (&plan.Policy{}).Renames(&meta.Stat{Links: c.links}, c.isToGo, plan.Traits{}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestTurnsOfFilesThatRotate(t *testing.T) {
	for name, c := range map[string]struct {
		newAndOld [][2]int64
		turns     []int
	}{
		"logs":                 {[][2]int64{{9, 1}, {1, 2}, {2, 3}, {3, 0}}, []int{3, 2, 1, 0}},
		"unrelated edits":      {[][2]int64{{1, 2}, {3, 4}}, []int{0, 0}},
		"a swap":               {[][2]int64{{1, 2}, {2, 1}}, []int{1, 0}},
		"its own lookalike":    {[][2]int64{{1, 1}}, []int{0}},
		"two want one copy":    {[][2]int64{{9, 1}, {1, 0}, {1, 2}, {2, 0}}, []int{2, 0, 1, 0}},
		"an empty one is free": {[][2]int64{{1, 0}, {0, 2}}, []int{0, 0}},
	} {
		var files []plan.Succession
		for _, sizes := range c.newAndOld {
			files = append(files, plan.Succession{New: plan.RenameKey{Size: sizes[0]}, Old: plan.RenameKey{Size: sizes[1]}})
		}
		if got := plan.Turns(files); !slices.Equal(got, c.turns) {
			t.Errorf("%s: got %v, want %v", name, got, c.turns)
		}
	}
}

func TestOnlyALongChainOfSmallFilesIsCut(t *testing.T) {
	for size, last := range map[int64]int{100: 64, 1 << 30: 999} {
		files := make([]plan.Succession, 1000)
		for i := range files {
			files[i] = plan.Succession{New: plan.RenameKey{Size: size + int64(i)}, Old: plan.RenameKey{Size: size + int64(i) + 1}}
		}
		if got := slices.Max(plan.Turns(files)); got != last {
			t.Errorf("files of %d bytes: the last turn is %d, want %d", size, got, last)
		}
	}
}
