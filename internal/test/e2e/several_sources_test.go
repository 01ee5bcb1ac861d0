package e2e

import (
	"strings"
	"testing"
)

// withSources makes sources in the home of host a. $S and $D come before a path in the homes of a and b, by the route.
func withSources(b *box, route string) *box {
	b = twoHosts(b)
	from, to, _ := strings.Cut(route, " ")
	b.env = append(b.env, "S="+from, "D="+to, "ALL="+from+"s/ "+from+"far/away/t "+from+"far/note")
	b.sh(`mkdir -p a/far/away/t b/d; echo 3 > a/far/away/t/h; ln a/s/f a/far/away/t/shared; echo 4 > a/far/note; echo 5 > a/far/unnamed
		echo mine > b/d/beside; chmod 751 b/d`)
	return b
}

func routesOfSources() []string { return []string{"a/ b/", "a/ b:", "a: b/", "a: b:"} }

func TestSeveralSourcesLandUnderTheirNames(t *testing.T) {
	forVariants(t, routesOfSources(), func(b *box, route string) {
		b = withSources(b, route)
		b.sh("$SYNC --manifest ${D}m $ALL ${D}d").count("\n", 1).has("^synced 4 files")
		b.expectCopy("a/s", "b/d/s")
		b.expectCopy("a/far/away/t", "b/d/t")
		b.sh(`test b/d/s/f -ef b/d/t/shared; test "$(echo $(ls b/d) $(stat -c %a b/d))" = "beside note s t 751"; ringsync verify --manifest b/m b/d`)
		b.sh("ringsync verify --strict $ALL ${D}d; ringsync diff --into ${D}d $ALL")

		b.sh("rm a/s/sub/g; echo 33 > a/far/away/t/h; echo 44 > a/far/note")
		b.exits(1, "ringsync verify --strict $ALL ${D}d").has("^differs t/h", "^differs note", "^extra s/sub/g").lacks("beside")
		b.sh("$SYNC -q --delete $ALL ${D}d; test ! -e b/d/s/sub/g; test -e b/d/beside; cmp a/far/note b/d/note").lacks(".")

		b.sh("ringsync snapshot $ALL ${D}snaps; ringsync snapshot --into ${D}snaps ${S}s; ringsync snapshot --check b/snaps; test $(ls b/snaps/latest) = s")
		b.refuses("ringsync snapshot --into ${D}snaps ${S}far").has("--new-source")

		b.sh(`ringsync move $ALL ${D}moved; test "$(echo $(find a -type f))" = a/far/unnamed; test ! -e a/s; diff -r b/d/t b/moved/t; cmp b/d/note b/moved/note`)
	})
}

func TestEachOfSeveralSourcesIsGuarded(t *testing.T) {
	forVariants(t, []string{"a/ b/", "a: b/"}, func(b *box, route string) {
		b = withSources(b, route)
		b.sh("(cd a/s; touch $(seq 200)); (cd a/far/away/t; touch $(seq 60)); $SYNC $ALL ${D}d; mv a/far/away/t a/kept; mkdir a/far/away/t")
		b.refuses("$SYNC --delete $ALL ${D}d").has("far/away/t")
		b.sh("cp -a a/kept/h a/far/away/t")
		b.refuses("$SYNC --delete $ALL ${D}d").has("61 files of the 62 in b/d/t")
		b.sh("rm -r a/far/away/t; mv a/kept a/far/away/t; chmod 700 b/d/s; $SYNC -q --delete $ALL ${D}d; test $(stat -c %a b/d/s) = 700").lacks(".")
	})
}

func TestSeveralSourcesAreRefusedBeforeAnyChange(t *testing.T) {
	b := withSources(parallelBox(t), "a/ b/")
	b.sh("mkdir -p a/far/s b/d/s/in; ln -s gone a/dangling; ln -s s a/alias; touch x.o y.o")
	for command, why := range map[string]string{
		"sync a/s a/far/s/ b/d":              "both have the name s",
		"sync a/s/sub/.. a/far/s b/d":        "both have the name s",
		"sync a/s / b/d":                     "no name",
		"sync a/s a/missing b/d":             "a/missing",
		"sync a/s a/dangling b/d":            "a/dangling",
		"sync a/s a/far/away a/far/note":     "missing from the command",
		"sync a/far a/s a/s/sub":             "inside source",
		"sync a/far a/s a":                   "same directory",
		"sync a/s b/d/s/in b/d":              "inside destination b/d/s",
		"sync a:s a:. b/d":                   "does not end in a name",
		"sync a:s a/far b/d":                 "one machine",
		"sync --exclude x.o y.o a/s b/d":     "in quotes",
		"sync --files-from x.o a/s a/far b":  "one source",
		"move a/s a/s/sub b/d":               "inside source",
		"move a/alias a/far b/d":             "symlink",
		"verify --manifest x.o --into b a/s": "--manifest|--into",
	} {
		b.refuses("ringsync " + command).has(why)
	}
}

func TestSeveralSourcesAsTheyAreTyped(t *testing.T) {
	b := withSources(parallelBox(t), "a/ b/")
	b.sh("ln -s s a/alias; ln -s far/note a/pointer; cd a/s/sub; $SYNC . .. ../../alias ../../pointer ../../../b/d; ringsync verify --strict . .. ../../alias ../../pointer ../../../b/d")
	b.sh("test ! -L b/d/alias; test ! -L b/d/pointer; cmp a/far/note b/d/pointer; cmp b/d/sub/g b/d/s/sub/g; test b/d/alias/f -ef b/d/s/again")
	b.sh("$SYNC --delete a/far/away/t a/far/note a; test -e a/t/h; test -e a/far/away/t/h") // the sources lie beside their copies
	b.sh("$SYNC --exclude /s/sub --into b/one a/s; test -e b/one/s/f; test ! -e b/one/s/sub")
}

func TestSeveralSourcesKeepToTheirKeys(t *testing.T) {
	b := withSources(parallelBox(t), "a: b:")
	b.env = append(b.env, "KEY_a=--read-only --root .", "KEY_b=--root .")
	b.sh("$SYNC $ALL b:d; cmp a/far/note b/d/note; test b/d/s/f -ef b/d/t/shared; ln -s s a/alias")
	b.refuses("$SYNC a:s a:../b b:d").has("leads outside")
	b.refuses("$SYNC a:s a:alias b:d").has("symlink")
	b.refuses("$SYNC b/d/s b/d/t b:d").has("same directory")
	b.refuses("$SYNC a/s b/d/s/sub b:d").has("inside destination")
}

func TestWatchOfSeveralSources(t *testing.T) {
	forVariants(t, []string{"a/ b/", "a: b/"}, func(b *box, route string) {
		b = withSources(b, route)
		b.sh(": > log")
		w := &watching{b, b.start("ringsync watch --delete $ALL ${D}d >> log 2>&1")}
		w.awaitLog("synced ")
		b.sh("echo 6 > a/far/new; mv a/far/new a/far/note; mkdir a/far/away/t/deep; echo 7 > a/far/away/t/deep/i; rm a/s/sub/g")
		w.until("cmp a/far/note b/d/note && cmp a/far/away/t/deep/i b/d/t/deep/i && test ! -e b/d/s/sub/g")
		b.sh(`$SYNC --delete $ALL ${D}d; test "$(echo $(ls b/d))" = "beside note s t"`)
		w.stop()
	})
}
