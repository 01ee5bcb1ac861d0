package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestWhatIsReportedOfAChange(t *testing.T) {
	for name, c := range map[string]struct {
		edits []edit
		want  plan.Change
	}{
		"nothing":        {with(), plan.Change{Basis: plan.InDest}},
		"a new entry":    {with(noCopy), plan.Change{}},
		"another type":   {with(sourceIs(meta.FIFO)), plan.Change{}},
		"the mode":       {with(otherMode), plan.Change{Basis: plan.InDest, Aspects: meta.Mode}},
		"the time":       {with(olderCopy), plan.Change{Basis: plan.InDest, Content: true, Aspects: meta.Mtime}},
		"the size":       {with(func(w *world) { w.copy.Stat.Size = 1 }), plan.Change{Basis: plan.InDest, Content: true, Size: true}},
		"in a reference": {with(otherMode, func(w *world) { w.inReference = true }), plan.Change{Basis: plan.InReference, Aspects: meta.Mode}},
		"a link's place": {with(bothAre(meta.Symlink), func(w *world) { w.copy.LinkTarget = "x" }), plan.Change{Basis: plan.InDest, Content: true}},
	} {
		for _, policy := range policies() {
			w := newWorld(policy, c.edits)
			f := w.facts()
			var got plan.Change
			w.answer(t, f, func() (need plan.Need) { got, need = plan.Explain(&w.policy, f); return need })
			if f.Copy != nil && got.OldType != f.Copy.Inode.Stat.Type() || got.OldIsNewer {
				t.Errorf("%s: the old entry is described as %+v", name, got)
			}
			got.OldType, got.OldSize = 0, 0
			if got != c.want {
				t.Errorf("%s: got %+v, want %+v", name, got, c.want)
			}
		}
	}
}

func TestTheModeOfACopyWhenModesAreNotKept(t *testing.T) {
	executable := func(w *world) { w.source.Stat.Mode |= 0o111 }
	keepsX := func(w *world) { w.policy.Keep.Executability = true }
	for name, c := range map[string]struct {
		edits []edit
		want  uint32
	}{
		"a new file has the source's, less the umask": {with(noCopy, executable), 0o750},
		"an old one keeps its own":                    {with(executable, otherMode), 0o604},
		"-E adds x where there is r":                  {with(executable, otherMode, keepsX), 0o705},
		"-E takes x away":                             {with(keepsX, func(w *world) { w.copy.Stat.Mode |= 0o111 }), 0o644},
	} {
		w := newWorld(plan.Policy{Keep: plan.Keeping{Omit: meta.Mode}}, c.edits)
		f := w.facts()
		f.NewMode = 0o750
		if got := plan.Wanted(&w.policy, f).Mode & meta.Permissions; got != c.want {
			t.Errorf("%s: got %o, want %o", name, got, c.want)
		}
	}
}

func TestWhenHardLinksOutOfSightNeedACompleteRun(t *testing.T) {
	lastCompleteRun := meta.Time{Sec: 1_600_000_050}
	for name, c := range map[string]struct {
		edits     []edit
		untouched bool
	}{
		"nothing has happened":     {with(), true},
		"the copy is missing":      {with(noCopy), false},
		"the copy is out of date":  {with(olderCopy), false},
		"a name was added or lost": {with(func(w *world) { w.source.Stat.Ctime = lastCompleteRun }), false},
	} {
		w := newWorld(policies()[0], c.edits)
		f := w.facts()
		var got bool
		w.answer(t, f, func() (need plan.Need) { got, need = plan.LooksUntouched(&w.policy, f, lastCompleteRun); return need })
		if got != c.untouched {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
