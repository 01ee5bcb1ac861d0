package plan_test

import (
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
