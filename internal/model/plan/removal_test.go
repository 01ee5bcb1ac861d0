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
	loses := func(lost, kept int64) plan.Forecast {
		return plan.Forecast{Deleted: lost, Data: lost, Toll: plan.Toll{Lost: lost, Kept: kept}}
	}
	const none, junk, some = plan.NoNames, plan.OnlyJunk, plan.SomeNames
	related, unrelated, parent := top(some, some, some), top(some, some, none), top(some, some, some)
	known, stranger, reversed := plan.Past{}, plan.Past{IsStranger: true}, plan.Past{IsReversed: true}
	newWork := loses(1, 1000)
	parent.HoldsNamesake, newWork.OnlyDestChanged = true, true
	for name, c := range map[string]struct {
		top      plan.Top
		forecast plan.Forecast
		past     plan.Past
		want     problem.Code
	}{
		"the source is empty":            {top(none, some, none), loses(1, 0), known, problem.WouldEmpty},
		"but nothing would go":           {top(none, some, none), loses(0, 0), known, problem.None},
		"the source has only junk":       {top(junk, some, junk), loses(1, 0), known, problem.WouldEmpty},
		"no name is shared":              {unrelated, loses(1, 0), stranger, problem.Unrelated},
		"only junk is shared":            {top(some, some, junk), loses(1, 1), stranger, problem.Unrelated},
		"only junk would go":             {top(some, junk, none), plan.Forecast{Deleted: 2}, stranger, problem.None},
		"dated dumps replace each other": {unrelated, loses(20, 0), known, problem.None},
		"but not so many":                {unrelated, loses(21, 0), known, problem.Unrelated},
		"nearly all was renamed":         {unrelated, plan.Forecast{Deleted: 100, Renamed: 98, Data: 2}, stranger, problem.None},
		"one rename excuses nothing":     {unrelated, plan.Forecast{Deleted: 5, Renamed: 1, Data: 4}, stranger, problem.Unrelated},
		"DST/basename(SRC) would move":   {parent, plan.Forecast{Deleted: 9, Renamed: 9, DeletesNamesake: true}, known, problem.WouldOrphan},
		"half would go":                  {related, loses(500, 500), stranger, problem.None},
		"most would go":                  {related, loses(50, 49), known, problem.WouldTakeMost},
		"most of a small tree":           {related, loses(49, 1), known, problem.None},
		"a stranger shares two names":    {related, loses(10, 2), stranger, problem.WouldTakeMost},
		"or finds a little litter":       {related, loses(9, 1), stranger, problem.None},
		"copies dilute no refusal":       {related, loses(100, 5000), plan.Past{Refused: 100}, problem.WouldTakeMost},
		"the source is whole again":      {related, loses(60, 5000), plan.Past{Refused: 4000}, problem.None},
		"the operands are swapped":       {related, newWork, reversed, problem.Reversed},
		"work is carried back":           {related, loses(1, 1000), reversed, problem.None},
		"litter is new":                  {related, newWork, known, problem.None},
	} {
		if got := plan.Guard(c.top, c.forecast, c.past); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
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
