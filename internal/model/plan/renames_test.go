package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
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

func TestGuardsWhenFilesAreRenamed(t *testing.T) {
	unrelated := plan.Top{InSource: plan.SomeNames, InDest: plan.SomeNames}
	parent := plan.Top{InSource: plan.SomeNames, InDest: plan.SomeNames, HoldsNamesake: true}
	for name, c := range map[string]struct {
		top      plan.Top
		forecast plan.Forecast
		want     plan.Verdict
	}{
		"all was renamed":              {unrelated, plan.Forecast{Deleted: 100, Renamed: 100}, plan.Verdict{}},
		"and some junk would go":       {unrelated, plan.Forecast{Deleted: 130, Renamed: 100}, plan.Verdict{}},
		"one move excuses no deletion": {unrelated, plan.Forecast{Deleted: 100, Renamed: 1, DeletesData: true}, plan.Verdict{Why: problem.Unrelated, Refuse: true}},
		"nor a few":                    {unrelated, plan.Forecast{Deleted: 5, Renamed: 1, DeletesData: true}, plan.Verdict{Why: problem.Unrelated}},
		"DST/basename(SRC) would move": {parent, plan.Forecast{Deleted: 9, Renamed: 9, DeletesNamesake: true}, plan.Verdict{Why: problem.WouldOrphan, Refuse: true}},
	} {
		if got := plan.Guard(c.top, c.forecast); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
