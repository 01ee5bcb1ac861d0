package e2e

import "testing"

func TestTrailingSlashMakesAMissingDestinationADirectory(t *testing.T) {
	forVariants(t, []string{"new/", "new//", "--mkpath far/new/"}, func(b *box, dest string) {
		b.sh("echo f > f; echo g > g")
		b.untouched(".", func() { b.sh("$SYNC -n f " + dest) })
		b.sh("$SYNC f " + dest + "; $SYNC g " + dest)
		b.sh("test ! -d far || cd far; cat new/f new/g").has(`\Af\ng\n\z`)
	})
}

func TestTrailingSlashNeverNamesAFile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("echo f > f; echo precious > file")
	b.refuses("$SYNC f file/").has("file")
	b.refuses("$SYNC f no/parent/").has("--mkpath")
}

func TestWatchTakesATrailingSlashForADirectory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("echo 1 > f; : > log")
	w := &watching{b, b.start("ringsync watch f new/ >> log 2>&1")}
	w.awaitLog("synced ")
	b.sh("cmp f new/f; echo 22 > f")
	w.until("cmp f new/f")
	w.stop()
}

func TestMkpathMakesTheParentsOfTheManifest(t *testing.T) {
	forVariants(t, []string{"2026/12/c1.xxh128", "2026/c1.xxh128", "2026/12/c1/sums", "$PWD/2026/12/c1.xxh128"}, func(b *box, manifest string) {
		args := " --manifest " + manifest + " s 2026/12/c1"
		b.sh("mkdir s; echo a > s/f")
		b.refuses("$SYNC" + args)
		b.untouched(".", func() { b.sh("$SYNC --mkpath -n" + args) })
		b.refuses("$SYNC --mkpath --require-mount s" + args)
		b.sh("$SYNC --mkpath" + args + "; ringsync verify --manifest " + manifest + " 2026/12/c1").has("^verified 1 files")
	})
}
