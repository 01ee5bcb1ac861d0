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

func TestDeleteKeepsWhatASymlinkLeadsTo(t *testing.T) {
	for name, c := range map[string]struct{ setUp, flags string }{
		"a file":          {"echo precious >d/x; ln -s $PWD/d/x s/a/link", "--delete"},
		"a directory":     {"mkdir -p d/x/y; echo precious >d/x/y/f; ln -s ../d/x/y s/link", "--delete"},
		"through another": {"mkdir d/x; echo precious >d/x/f; ln -s d/x via; ln -s $PWD/via/f s/link", "--delete"},
		"before copying":  {"echo precious >d/x; ln -s $PWD/d/x s/a/link", "--delete-before"},
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + nestedFile + "touch d/litter; " + c.setUp)
				for _, flags := range []string{"-n ", "", ""} {
					b.exits(1, "ringsync sync "+flags+c.flags+" $S $D").has("1 conflict: .*symlink to this very data")
				}
				b.sh("grep -rq precious d; test ! -e d/litter; ringsync sync --delete --force-delete $S $D; test ! -e d/x")
			})
		})
	}
}

func TestOtherSymlinksKeepNoExtra(t *testing.T) {
	hereAndFar(t, func(b *box) {
		b.sh(conflictTools + nestedFile + `cp -al d d.1; rm s/a/f; ln -s a/f s/dangling; ln -s $PWD/s/a/f s/absolute; ln -s $PWD/d s/copy
			ln -s $PWD/d/a s/part; ln -s $PWD/d.1/a/f s/older; ln -s $PWD/s/loop s/loop; ringsync sync -q --delete $S $D; test ! -e d/a/f`).lacks(`.`)
	})
}

func TestTwinsSwappedInTheDestinationAreFound(t *testing.T) {
	for name, swap := range map[string]string{
		"files":       "mv d/a/e/f d/t; mv d/b/e/f d/a/e; mv d/t d/b/e/f",
		"directories": "mv d/a d/t; mv d/b d/a; mv d/t d/b",
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + twins + "ringsync sync $S $D; tick; " + swap)
				for range 2 {
					b.exits(1, "ringsync sync $S $D").has("2 conflicts: ")
				}
				b.sh("ringsync sync --overwrite $S $D; diff -r s d; ringsync sync $S $D")
			})
		})
	}
}

func TestAFirstRunInheritsEarlierOnes(t *testing.T) {
	const tree = conflictTools + "mkdir -p s/a s/b; echo first | tee s/a/f s/a/g s/a/h s/b/f; "
	for name, earlier := range map[string]string{
		"of its parts":     "mkdir d; ringsync sync $S/a $D/a; ringsync sync $S/b $D/b; ",
		"under a new path": "ringsync sync $S ${D}0; mv d0 d; ",
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(tree + earlier + `tick; echo precious | tee -a d/a/f d/a/g; tick; echo later >s/a/f; rm s/a/g
					echo older >s/b/f; touch -d '1 year ago' s/b/f; echo more >>s/a/h`)
				for _, operands := range []string{"-n $S $D", "$S $D", "$S/a $D/a", "$S $D"} {
					b.exits(1, "ringsync sync --delete "+operands).has("2 conflicts: ")
				}
				b.sh("grep precious d/a/f; grep precious d/a/g; cmp s/b/f d/b/f; cmp s/a/h d/a/h")
			})
		})
	}
}
