package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// conflictTools begins each script here. tick waits for the clock that dates files, and hide edits a file under its old size and mtime.
const conflictTools = `
tick() { touch .then; until touch .now && [ .now -nt .then ]; do :; done; }
hide() { touch -r "$1" .ref; printf %s "$2" | dd of="$1" conv=notrunc status=none; touch -r .ref "$1"; }
killed() { # a run that has copied all, and has not ended
	: >.log; ringsync watch "$@" >>.log & until grep -q ^synced .log; do kill -0 $!; sleep 0.01; done; kill -9 $!; wait $! 2>/dev/null || :; rm .log; }
`

const oneFile = "mkdir s; echo first >s/f; echo other >s/g; touch -d '2 days ago' s/f s/g; "

// hereAndFar runs a test with $S and $D as the operands s and d, on this machine and through a pipe.
func hereAndFar(t *testing.T, test func(b *box)) {
	t.Helper()
	ways := map[string][]string{"here": {"S=s", "D=d"}, "push": {"S=s", "D=far:d"}, "pull": {"S=far:s", "D=d"}}
	for _, way := range append([]string{"here"}, costlyCases("push", "pull")...) {
		if way != "here" && direction() != "" { // every command goes through a pipe already
			continue
		}
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.env = append([]string{"RINGSYNC_RSH=pipe-rsh"}, ways[way]...)
			test(b)
		})
	}
}

func TestConflictsStandUntilTheyAreSettled(t *testing.T) {
	const synced, saved, newer = oneFile + "ringsync sync $S $D; ", "saved in the destination", "newer in the destination"
	for name, c := range map[string]struct{ setUp, flags, cause string }{
		"saved":                 {synced + "echo precious >d/f", "", saved},
		"saved by rename":       {synced + "echo precious >d/t; mv d/t d/f", "", saved},
		"saved on both sides":   {synced + "echo precious >d/f; tick; echo later >s/f", "", saved},
		"saved, and -u":         {synced + "echo precious >d/f; tick; echo later >s/f", "-u", saved},
		"saved, then chmod":     {synced + "echo precious >d/f; tick; chmod -R g+w d; echo later >s/f", "", saved},
		"saved while excluded":  {synced + "echo precious >d/f; ringsync sync --exclude f $S $D; tick; echo later >s/f", "", saved},
		"saved before a kill":   {synced + "echo precious >d/f; killed --exclude f s d; echo later >s/f", "", saved},
		"litter, then a source": {oneFile + "rm s/f; ringsync sync $S $D; echo precious >d/f; ringsync sync $S $D; tick; echo later >s/f", "", saved},
		"put there":             {synced + "tick; rm d/f; echo precious >d/f; touch -d '1 year ago' d/f", "", saved},
		"now a directory":       {synced + "echo precious >d/f; rm s/f; mkdir s/f", "", saved},
		"now a symlink":         {synced + "echo precious >d/f; ln -sf g s/f", "", saved},
		"newer at first sight":  {oneFile + "mkdir d; echo precious >d/f", "", newer},
		"another source's":      {oneFile + "mkdir t; echo precious >t/f; tick; ringsync sync t d", "", newer},
		"damaged":               {"mkdir s; echo original >s/f; echo other >s/g; ringsync sync $S $D; hide d/f precious", "-c", "may be damaged"},
		"another card":          {oneFile + "mkdir -p t/DCIM s/DCIM; echo precious >t/DCIM/1.JPG; ringsync sync t d; echo cat >s/DCIM/1.JPG", "", "another picture"},
		"another recorder":      {oneFile + "mkdir t; echo precious >t/REC001.WAV; tick; ringsync sync t d; tick; echo later >s/REC001.WAV", "", "another picture or recording"},
		"a symlink to the data": {"mkdir s; echo precious >s/f; echo other >s/g; ringsync sync $S $D; ln -sf $PWD/d/f s/f", "", "symlink to this very data"},
		"a symlink to its tree": {oneFile + "mkdir s/e; echo precious >s/e/f; ringsync sync $S $D; rm -r s/e; ln -s ../d/e s/e", "--delete", "symlink to this very data"},
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + c.setUp + "; echo news >s/new")
				operands := c.flags + " $S $D"
				b.exits(1, "ringsync sync -n "+operands).has(`^conflict `, c.cause)
				b.exits(1, "ringsync sync "+operands).count("1 conflict: ", 1).has(c.cause, "--overwrite", "failed=1")
				b.exits(1, "cmp s/new d/new || exit 3; test -L s/f || touch -c s/f s/DCIM/1.JPG; ringsync sync "+operands).has("1 conflict: ")
				b.sh("grep -rq precious d; ringsync sync --backup-dir ../old " + operands + "; grep -rq precious old; ringsync sync " + operands)
			})
		})
	}
}

func TestWaysOnFromAConflict(t *testing.T) {
	for name, way := range map[string]string{
		"overwrite":    "ringsync sync --overwrite s d; grep first d/f",
		"update":       `test -z "$(ringsync sync -q -u s d 2>&1)"; grep precious d/f; exit`,
		"copy it":      "cp d/f s/f; ringsync sync s d",
		"with its age": "cp -p d/f s/f; ringsync sync s d",
		"sync it back": "tick; ringsync sync d s",
		"remove it":    "rm d/f; ringsync sync s d",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.exits(1, oneFile+"ringsync sync s d; echo precious >d/f; ringsync sync s d")
			b.exits(1, "ringsync diff s d").has(`^newer in B f: .*; a conflict$`)
			b.sh(conflictTools + way + "; tick; echo again >>s/f; ringsync sync s d; cmp s/f d/f")
		})
	}
}

func TestManyConflictsMakeOneMessage(t *testing.T) {
	b := newBox(t)
	b.exits(1, "mkdir s; for f in a b c d e f g; do echo 1 >s/$f; done; ringsync sync -q s d; for f in d/*; do echo 22 >$f; done; ringsync sync -q s d").
		count(`.+`, 1).has(`7 conflicts: d/a, d/b, d/c, d/d, d/e \(saved .*\), and 2 more`)
}

func TestDeleteKeepsAnEditedCopy(t *testing.T) {
	b := newBox(t)
	b.sh(conflictTools + oneFile + "ringsync sync s d; echo precious >>d/f; echo litter >d/x; rm s/f")
	for range 2 {
		b.exits(1, "ringsync sync --delete s d").has("1 conflict: d/f")
	}
	b.sh("grep precious d/f; test ! -e d/x; ringsync sync --delete --overwrite s d; test ! -e d/f")
}

func TestNoFalseConflicts(t *testing.T) {
	const (
		run    = "ringsync sync -q $S $D; "
		synced = oneFile + run
		edit   = "tick; echo edited >>s/f; "
		older  = "echo old >o; touch -d '1 year ago' o; mv o s/f; "
	)
	for name, script := range map[string]string{
		"an older file moved over":    synced + older,
		"over one just written":       "mkdir s; echo new >s/f; " + run + older,
		"an older file unpacked":      oneFile + "tar cf t s; " + edit + run + "tar xf t; ",
		"rotated logs":                synced + edit + run + "mv s/f s/f.1; echo new >s/f; " + run + "mv s/g s/f.1; mv s/f s/g; echo newest >s/f; ",
		"cp -al":                      synced + edit + run + "mv d d.1; cp -al d.1 d; " + older + "hide s/g x; ",
		"chmod -R":                    synced + edit + run + "chmod -R g+w d; " + older + "hide s/g x; ",
		"onto cp -r":                  oneFile + "cp -r s d; " + run + older,
		"onto cp -r, edited since":    oneFile + "cp -r s d; " + edit,
		"onto cp -a":                  oneFile + "cp -a s d; " + run + older,
		"onto cp -a, later on":        synced + edit + run + "tick; mv d d.1; cp -a d.1 d; " + run + older,
		"after a run of a part":       oneFile + "mkdir s/e; " + run + "tick; echo new >s/e/f; tick; ringsync sync -q s/e d/e; " + run + "echo x >s/e/f; touch -d '1 year ago' s/e/f; ",
		"dated to this very second":   synced + "touch -d @$(date +%s) s/f; " + run + edit,
		"a killed run":                oneFile + "killed s d; " + older + "echo more >>s/g; ",
		"a killed run in place":       synced + edit + "killed --inplace s d; " + edit,
		"in place":                    synced + edit + "ringsync sync -q --inplace $S $D; " + edit,
		"dated in the future":         oneFile + "touch -d '1 year' s/f; " + run + edit,
		"the future has come":         synced + "touch -d '0.2 seconds' s/f; " + run + "until touch .now; [ .now -nt s/f ]; do sleep 0.02; done; chmod -R g+w d; " + edit,
		"a clock an hour ahead":       oneFile + "touch -d '1 hour' s/f; " + run + edit + "touch -d '61 minutes' s/f; ",
		"a clock an hour behind":      synced + edit + "touch -d '1 hour ago' s/f; ",
		"times that shift":            oneFile + "mkdir s/DCIM; echo cat >s/DCIM/1.JPG; " + run + "touch -d '1 hour ago' s/DCIM/*; touch -d '49 hours ago' s/f; ",
		"a picture edited in place":   oneFile + "mkdir s/DCIM; echo cat >s/DCIM/1.JPG; " + run + "echo turned >s/DCIM/1.JPG; ",
		"a lost record":               synced + `rm -r "$XDG_STATE_HOME"/ringsync; hide s/g x; ` + edit,
		"no home":                     "unset HOME XDG_STATE_HOME; " + oneFile + "touch -d '1 year' s/f; " + run + edit + "hide s/g x; ",
		"back and forth":              synced + "echo away >>d/f; tick; ringsync sync -q $D $S; " + edit,
		"by way of another machine":   synced + "away() { XDG_STATE_HOME=$PWD/away ringsync sync -q $*; }; away d w; echo away >>w/f; away w d; tick; ringsync sync -q $D $S; " + edit,
		"litter":                      synced + "echo x >d/.DS_Store; mkdir d/tmp; echo x >d/tmp/x; ",
		"a renamed folder":            oneFile + "mkdir s/a; for i in $(seq 50); do echo $i >s/a/$i; done; " + run + "mv s/a s/b; " + run + "echo x >>s/b/1; ",
		"the same edit on both sides": synced + "echo same >s/f; tick; echo same >d/f; " + run + edit,
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + script + "ringsync sync -q --delete $S $D; diff -r s d").lacks(`.`)
			})
		})
	}
}

// TestHistoriesOfEdits keeps a model of what has been saved in the destination. Half of the histories save nothing there.
func TestHistoriesOfEdits(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			b, random, saved := newBox(t), rand.New(rand.NewPCG(seed, 22)), map[string]string{}
			names := []string{"a", "b", "x/a", "x/b"}
			b.sh("mkdir -p s/x; for f in a b x/a x/b; do printf %-9s $f >s/$f; done; ringsync sync s d")
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			for step := range 40 {
				name, content := pick(names...), fmt.Sprintf("step %4d", step)
				do := func(script string) {
					t.Log(name, script)
					b.sh(fmt.Sprintf("%s tick; f=%s c='%s'; %s", conflictTools, name, content, script))
				}
				switch kind := random.IntN(10); {
				case kind < 4:
					do(pick(`printf "$c" >s/$f`, `printf "$c" >t; mv t s/$f`, `hide s/$f "$c"`,
						`printf "$c" >t; touch -d '1 year ago' t; mv t s/$f`, `printf "$c" >s/$f; touch -d '1 hour' s/$f`, "mv s/a t; mv s/b s/a; mv t s/b"))
				case kind == 4 && seed%2 == 1:
					do(pick(`printf "$c" >d/$f`, `printf "$c" >t; mv t d/$f`))
					saved[name] = content
				case kind == 5 && saved[name] != "":
					do(pick("cp", "cp -p") + " d/$f s/$f; ringsync sync --include /x/ --include /$f --exclude '*' s d")
					delete(saved, name)
				case kind == 6 && len(saved) == 0:
					do("killed " + pick("", "--inplace") + " s d")
				case kind == 6:
					do("timeout -s KILL 0.005 ringsync sync s d || :; until flock -n d true; do :; done")
				default:
					flags := pick("", "", "--delete", "--inplace", "-c")
					t.Log("sync", flags)
					b.exits(min(len(saved), 1), "ringsync sync "+flags+" s d")
					for _, name := range names {
						want, _ := os.ReadFile(b.path("s/" + name))
						if saved[name] != "" {
							want = []byte(saved[name])
						}
						if got, _ := os.ReadFile(b.path("d/" + name)); string(got) != string(want) {
							t.Fatalf("%s holds %q, want %q", name, got, strings.TrimSpace(string(want)))
						}
					}
				}
			}
		})
	}
}
