package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

func TestWhatHappensAtTheNameOfADirectory(t *testing.T) {
	decide := func(p *plan.Policy, f *plan.Facts) plan.Decision {
		if f.Copy == nil {
			return plan.AdmitDirectory(p, &f.Source.Stat, nil, false, false)
		}
		return plan.AdmitDirectory(p, &f.Source.Stat, &f.Copy.Inode.Stat, false, false)
	}
	overFile := sourceIs(meta.Directory)
	check(t, decide, []row{
		{"a free name", with(overFile, noCopy), both(create)},
		{"a free name, if nothing may be made", with(overFile, noCopy, func(w *world) { w.policy.Skip.New = true }), both(is(plan.Skip))},
		{"a directory", with(bothAre(meta.Directory)), both(keep)},
		{"a file", with(overFile), both(create)},
		{"a file, with --no-clobber", with(overFile, func(w *world) { w.policy.Existing.NoClobber = true }), both(refuse(problem.Clobber))},
		{"a file, with --ignore-existing", with(overFile, func(w *world) { w.policy.Skip.Existing = true }), both(refuse(problem.NotADirectory))},
		{"a newer file, with --update", with(overFile, func(w *world) { w.policy.Existing.KeepNewer = true; w.copy.Stat.Mtime.Sec += 5 }),
			each(refuse(problem.NewerInTheWay), create)},
	})
}

func TestWhenADirectoryIsRepaired(t *testing.T) {
	private := func(w *world) { w.source.Stat.Mode &^= 0o044 }
	for name, c := range map[string]struct {
		edits             []edit
		fixed             meta.Aspects
		shortfall, unkept meta.Aspects
		meanwhile         uint32
	}{
		"it is right":                  {with(), 0, 0, 0, 0o644},
		"its time is wrong":            {with(olderCopy), 0, meta.Mtime, 0, 0o644},
		"it is closed before it fills": {with(private), 0, meta.Mode, 0, 0o600},
		"another group gets nothing":   {with(func(w *world) { w.source.Stat.GID = 9; w.source.Stat.Mode &^= 0o004 }), 0, meta.Group | meta.Mode, 0, 0o600},
		"it is someone else's root":    {with(private, olderCopy), ^meta.Aspects(0), 0, meta.Mode | meta.Mtime, 0o644},
	} {
		w := newWorld(policies()[0], append(with(bothAre(meta.Directory)), c.edits...))
		f := w.facts()
		var got plan.DirectoryPlan
		w.answer(t, f, func() plan.Need {
			got = plan.Directory(&w.policy, f, plan.DirectoryFacts{Unsettable: c.fixed})
			return got.Need
		})
		if meanwhile := 0o644 & got.AllowedMeanwhile; got.Shortfall != c.shortfall || got.Unkept != c.unkept || meanwhile != c.meanwhile {
			t.Errorf("%s: repairs (%v), loses (%v), and meanwhile has %o", name, got.Shortfall, got.Unkept, meanwhile)
		}
	}
}
