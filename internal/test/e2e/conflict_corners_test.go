package e2e

import "testing"

const nestedFile = `mkdir -p s/a; echo first >s/a/f; echo other >s/g; touch -d '2 days ago' s/a/f s/g
echo precious >old; touch -d '1 year ago' old; tick; ringsync sync -q $S $D; tick; `

func TestWorkSurvivesARunOfAnotherShape(t *testing.T) {
	const bothEdited = "echo precious >d/a/f; tick; echo later >s/a/f; "
	for name, c := range map[string]struct{ setUp, operands string }{
		"copied in with its time":  {"cp -p old d/a/f", "$S $D"},
		"moved in":                 {"mv old d/a/f", "$S $D"},
		"a subdirectory":           {bothEdited, "$S/a $D/a"},
		"after a killed run":       {"killed s d; tick; echo precious >>d/g; rm s/g", "--delete $S $D"},
		"another tree at its path": {"echo precious >d/g; tick; mv d away; mkdir d; ringsync sync $D $S; mv d other; mv away d; tick; echo later >s/g", "$S $D"},
		"one file":                 {bothEdited, "$S/a/f $D/a/"},
		"back, with both edited":   {"echo precious >s/a/f; tick; echo later >d/a/f", "$D $S"},
		"swapped, an older file":   {"mv old s/a/f", "$D $S"},
		"swapped a second time":    {"echo precious >s/new; ringsync sync $D $S", "--delete $D $S"},
		"back, with news in each":  {"echo precious >s/new; echo x >d/x", "--delete $D $S"},
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + nestedFile + c.setUp)
				for _, flags := range []string{"-n ", "", ""} {
					b.exits(1, "ringsync sync "+flags+c.operands).has("1 conflict: ")
				}
				b.sh("grep -rq precious s d")
			})
		})
	}
}

func TestRunsOfAnotherShapeRaiseNoFalseConflict(t *testing.T) {
	const edit, whole, part = "tick; echo more >>s/a/f; ", "ringsync sync -q $S $D; ", "ringsync sync -q $S/a $D/a; "
	for name, script := range map[string]string{
		"a part, then an older file": edit + part + "mv old s/a/f; ",
		"a part in place":            edit + "ringsync sync -q --inplace $S/a $D/a; " + edit,
		"the whole in place":         part + edit + "ringsync sync -q --inplace $S $D; " + edit + part,
		"litter after a restore":     "ringsync sync -q $D $S; " + edit + whole + "tick; echo x >d/litter; ",
		"deleted while away":         "rm d/a/f; tick; ringsync sync -q --delete $D $S; tick; rm s/g; ",
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + nestedFile + script + "ringsync sync -q --delete $S $D; diff -r s d").lacks(`.`)
			})
		})
	}
}
