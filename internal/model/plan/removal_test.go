package plan_test

import (
	"testing"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

func TestWhatMayBeRemovedOrReplaced(t *testing.T) {
	const goes = problem.None
	type byPurpose [3]problem.Code // as an extra, when it is in the way, and when it is out of date
	for name, c := range map[string]struct {
		entry       plan.Removal
		sync, rsync byPurpose
	}{
		"an ordinary entry":       {plan.Removal{}, byPurpose{}, byPurpose{}},
		"part of a source":        {plan.Removal{Zone: plan.SourceZone}, byPurpose{problem.IsSource, problem.IsSource, problem.IsSource}, byPurpose{problem.IsSource, problem.IsSource, problem.IsSource}},
		"a backup or reference":   {plan.Removal{Zone: plan.Reserved}, byPurpose{problem.Protected, problem.Protected, problem.Protected}, byPurpose{problem.Protected, problem.Protected, problem.Protected}},
		"an excluded entry":       {plan.Removal{Excluded: true}, byPurpose{problem.Excluded, problem.Excluded, goes}, byPurpose{problem.Excluded, goes, goes}},
		"a mount point":           {plan.Removal{Mounted: true}, byPurpose{problem.Mounted, problem.Mounted, goes}, byPurpose{problem.Mounted, problem.Mounted, goes}},
		"on a mount, with -x":     {plan.Removal{Zone: plan.OtherMount}, byPurpose{problem.Mounted, problem.Mounted, goes}, byPurpose{problem.Mounted, problem.Mounted, goes}},
		"above the backups":       {plan.Removal{LeadsToReserved: true}, byPurpose{goes, problem.HoldsProtected, goes}, byPurpose{goes, problem.HoldsProtected, goes}},
		"like a file that failed": {plan.Removal{LikeUncopied: true}, byPurpose{problem.MayBeOnlyCopy, goes, goes}, byPurpose{}},
	} {
		for i, policy := range policies() {
			policy.Delete = plan.Deletion{When: plan.After, Force: i == 1}
			var got byPurpose
			for _, c.entry.Purpose = range []plan.Purpose{plan.Extra, plan.InTheWay, plan.Outdated} {
				got[c.entry.Purpose] = plan.MayRemove(&policy, c.entry)
			}
			if want := [...]byPurpose{c.sync, c.rsync}[i]; got != want {
				t.Errorf("%s, policy %d: got %v, want %v", name, i, got, want)
			}
		}
	}
}

func TestAFullDirectoryInTheWayNeedsDeletion(t *testing.T) {
	full := plan.Removal{Purpose: plan.InTheWay, HasEntries: true}
	for when, want := range map[plan.Moment]problem.Code{plan.NotAtAll: problem.NotEmpty, plan.WhenInTheWay: problem.None, plan.After: problem.None} {
		if got := plan.MayRemove(&plan.Policy{Delete: plan.Deletion{When: when}}, full); got != want {
			t.Errorf("deleting at %d: got %v, want %v", when, got, want)
		}
	}
}

func TestGuardsAgainstAMistakenDeletion(t *testing.T) {
	top := func(inSource, inDest, shared plan.Amount) plan.Top {
		return plan.Top{InSource: inSource, InDest: inDest, InBoth: shared}
	}
	data := func(entries int64) plan.Forecast { return plan.Forecast{Deleted: entries, DeletesData: true} }
	const none, junk, some = plan.NoNames, plan.OnlyJunk, plan.SomeNames
	for name, c := range map[string]struct {
		top      plan.Top
		forecast plan.Forecast
		want     plan.Verdict
	}{
		"the two share a name":       {top(some, some, some), data(1000), plan.Verdict{}},
		"the source is empty":        {top(none, some, none), data(1), plan.Verdict{Why: problem.WouldEmpty, Refuse: true}},
		"but nothing would go":       {top(none, some, none), plan.Forecast{}, plan.Verdict{}},
		"the source has only junk":   {top(junk, some, junk), data(1), plan.Verdict{Why: problem.Unrelated}},
		"unrelated, and 21 would go": {top(some, some, none), data(21), plan.Verdict{Why: problem.Unrelated, Refuse: true}},
		"unrelated, and 20 would go": {top(some, some, none), data(20), plan.Verdict{Why: problem.Unrelated}},
		"they share only junk":       {top(some, some, junk), data(1000), plan.Verdict{Why: problem.Unrelated}},
		"only junk would go":         {top(some, junk, none), plan.Forecast{Deleted: 2}, plan.Verdict{}},
		"DST/basename(SRC) would go": {plan.Top{InSource: some, InDest: some, InBoth: some, HoldsNamesake: true},
			plan.Forecast{Deleted: 1, DeletesNamesake: true}, plan.Verdict{Why: problem.WouldOrphan, Refuse: true}},
	} {
		got := plan.Guard(c.top, c.forecast)
		if got != c.want || got.Why != problem.None && !c.top.IsSuspicious() || got.Refuse && !c.top.MayRefuse() {
			t.Errorf("%s: got %+v, want %+v, and a top that foretells it", name, got, c.want)
		}
	}
}

func TestJunkNames(t *testing.T) {
	for name, want := range map[string]bool{".DS_Store": true, "THUMBS.DB": true, ".Trash-1000": true, "System Volume Information": true, "._a": true, "trash": false, ".git": false} {
		if plan.IsJunk(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
