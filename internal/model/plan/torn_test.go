package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func whenTorn(decide func(*plan.Policy, *plan.Facts) plan.Decision) func(*plan.Policy, *plan.Facts) plan.Decision {
	return func(p *plan.Policy, f *plan.Facts) plan.Decision {
		f.Copy.Torn = true
		return decide(p, f)
	}
}

func TestNoFlagKeepsATornCopy(t *testing.T) {
	check(t, whenTorn(plan.Admit), []row{
		{"it is newer, with --update", with(func(w *world) { w.policy.Existing.KeepNewer = true; w.copy.Stat.Mtime.Sec += 5 }), both(create)},
		{"--no-clobber", with(otherBytes, func(w *world) { w.policy.Existing.NoClobber = true }), both(create)},
		{"none may be updated", with(func(w *world) { w.policy.Skip.Existing = true }), both(create)},
		{"but it is the source itself", with(func(w *world) { w.copy.Stat.ID = w.source.Stat.ID }), both(is(plan.KeepSource))},
	})
}

func TestATornCopyIsNeverCurrent(t *testing.T) {
	check(t, whenTorn(plan.Reuse), []row{
		{"the same size and time", with(), both(create)},
		{"--size-only", with(func(w *world) { w.policy.Compare.Method = plan.BySize }), both(create)},
		{"-c does not read it", with(func(w *world) { w.policy.Compare.Method = plan.ByContent }), both(create)},
		{"only its mode seems to differ", with(otherMode), both(create)},
		{"it is in a reference", with(func(w *world) { w.inReference = true }), both(create)},
	})
}

func TestWhichCopiesArePatched(t *testing.T) {
	for name, c := range map[string]struct {
		kind              meta.Type
		links             uint32
		torn, inReference bool
		plain, inPlace    bool
	}{
		"a file":                      {kind: meta.File, links: 1, inPlace: true},
		"a torn file":                 {kind: meta.File, links: 1, torn: true, plain: true, inPlace: true},
		"a file with another name":    {kind: meta.File, links: 2},
		"a torn one with another":     {kind: meta.File, links: 2, torn: true},
		"a reference's file":          {kind: meta.File, links: 1, inReference: true},
		"a reference's torn file":     {kind: meta.File, links: 1, torn: true, inReference: true},
		"a symlink":                   {kind: meta.Symlink, links: 1},
		"a device that has some note": {kind: meta.CharDevice, links: 1, torn: true},
	} {
		old := plan.Copy{Inode: plan.Inode{Stat: meta.Stat{Mode: uint32(c.kind), Links: c.links}}, Torn: c.torn, InReference: c.inReference}
		for inPlace, want := range map[bool]bool{false: c.plain, true: c.inPlace} {
			if policy := (plan.Policy{Existing: plan.Existing{InPlace: inPlace}}); policy.Patches(&old) != want {
				t.Errorf("%s, in place %v: want %v", name, inPlace, want)
			}
		}
	}
}
