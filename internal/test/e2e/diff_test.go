package e2e

import (
	"strings"
	"testing"
)

const differingTrees = `mkdir -p a/same a/dir; for f in same/f dir/older dir/newer dir.txt mode link; do echo one > a/$f; done; mkdir a/now-file; echo x > a/now-dir
	touch -d @1600000000 a/dir/older a/dir.txt; touch -d @1600000001 a/dir/newer; cp -a a b
	echo longer > a/dir/older; echo b > b/dir/newer; chmod 600 a/mode; ln a/link a/link2; cp -p a/link b/link2
	mkdir -p a/new/deep b/old/deep; echo 123 > a/new/deep/f; echo 12 > a/new/g; echo 12345 > b/old/deep/f; ln -s x b/stray
	rmdir a/now-file; echo file > a/now-file; echo y > b/now-file/inside; rm a/now-dir; mkdir a/now-dir; echo two > b/dir.txt; touch -r a/dir.txt b/dir.txt
	touch -d @1 b/now-dir`

func TestDiffNamesEachKindInPathOrder(t *testing.T) {
	b := parallelBox(t)
	b.sh(differingTrees + "; touch -d @1000000000 a/dir/newer; touch -d @1000086400 b/dir/newer")
	var out output
	b.untouched("b", func() { out = b.exits(1, "TZ=UTC ringsync diff a b 2>/dev/null") })
	want := `newer in B dir/newer: 4 B, 2001-09-09 01:46:40; in B, 2 B, 2001-09-10 01:46:40; a conflict
changed    dir/older: 7 B; in B, 4 B
metadata   link2: hard links
metadata   mode: mode
new        new/: 2 files, 7 B
changed    now-dir/: 0 files, 0 B; in B, 2 B
changed    now-file: 5 B; in B, 1 file, 2 B
only in B  old/: 1 file, 6 B
only in B  stray: a symlink
found 9 differences `
	if !strings.HasPrefix(out.text, want) {
		t.Fatalf("got:\n%s\nwant:\n%s", out.text, want)
	}
	out.has(" new=1 changed=3 newer=1 extra=2 metadata=2 ", "^a sync would copy 4 files, 19 B; that fits in B")

	b.exits(1, "ringsync diff -c a b").has(`^changed +dir.txt: 4 B; in B, other content; a conflict$`).lacks("replaced")
	b.exits(1, "ringsync diff --exclude old --exclude dir a b").lacks("old|newer in")
	b.exits(1, "ringsync diff -q a b").lacks(".")
	b.exits(1, "ringsync diff a/mode b").has("^metadata +mode: mode$", "^found 1 ")
	b.exits(1, "ringsync diff --json a b").has(`"difference":"extra","path":"old","directory":true,"files":0,"bytes":0,"files_in_b":1,"bytes_in_b":6}`, `"fits":true`, `"mtime":"2001-09-0[^"]*","mtime_in_b":"2001-09-`)
	b.exits(2, "ringsync diff missing b")
	b.sh("$SYNC -c --delete --overwrite a b; ringsync diff -c a b").has("^found 0 differences ")
	b.exits(1, "touch -d @1 b/same; ringsync diff a b").has("^metadata +same/: mtime$")
}

func TestDiffSaysWhatDoesNotFit(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir a; head -c 2M /dev/zero > a/f")
	b.withRoom("small", "1m")
	b.exits(1, "ringsync diff a small/b").has(`^new +\./: 1 file, 2.0 MiB$`, "does not fit in B, which needs 2.0 MiB and has 1.0 MiB free")
}

func TestJSONGivesTheReasonForAnAction(t *testing.T) {
	b := parallelBox(t)
	b.sh(differingTrees)
	b.sh("$SYNC -n --json --delete --overwrite a b").has(`"copy","path":"dir/older","reason":"changed"`, `"path":"dir/newer","reason":"newer"`,
		`"path":"new/g","reason":"new"`, `"path":"mode","reason":"metadata","fields":\["mode"\]`, `"path":"stray","reason":"extra"`)
	b.sh("$SYNC -n --json --link-dest ../b a c").has(`"link","path":"same/f",.*"reason":"unchanged"`, `"copy","path":"dir/older","reason":"changed"`)
}
