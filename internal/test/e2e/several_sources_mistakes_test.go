package e2e

import "testing"

func TestMistakesWithSeveralSourcesDeleteNothing(t *testing.T) {
	forVariants(t, []string{"a/ b/", "a: b:"}, func(b *box, route string) {
		b = withSources(b, route)
		b.sh("mkdir a/s/s; $SYNC $ALL ${D}d")
		b.refuses("$SYNC --delete ${S}s ${D}d").has("would remove .*d/s") // a glob that has shrunk to one
		b.sh("echo 6 > a/t")
		b.refuses("$SYNC --delete ${S}s ${S}t ${D}d").has("directory .*d/t and all in it")
		b.sh("$SYNC --delete --force-delete ${S}s ${S}t ${D}d; cmp a/t b/d/t")
	})
}

func TestEachOfSeveralSourcesHasItsOwnRules(t *testing.T) {
	forVariants(t, routesOfSources(), func(b *box, route string) {
		b = withSources(b, route)
		b.sh(`mkdir -p a/far/.git/objects a/far/.git/refs b/d/t; echo 'ref: refs/heads/main' > a/far/.git/HEAD
			printf 'note\n/away/t/*.o\n' > a/far/.gitignore; touch a/.skip a/far/away/t/new.o b/d/t/kept.o
			$SYNC --delete --force-delete --gitignore --exclude-if-present .skip $ALL ${D}d
			test -e b/d/t/kept.o; test ! -e b/d/t/new.o; test -e b/d/s/f; test -e b/d/note`)
	})
}

func TestSnapshotWarnsOnceOfAnEmptiedSource(t *testing.T) {
	b := withSources(parallelBox(t), "a/ b/")
	b.sh("ringsync snapshot $ALL b/snaps; rm a/far/away/t/*").lacks("warning")
	b.sh("ringsync snapshot $ALL b/snaps").has("far/away/t is empty")
	b.sh("ringsync snapshot $ALL b/snaps").lacks("warning")
}

func TestVerifyOfSeveralSourcesRefusesAnAbsentDisk(t *testing.T) {
	t.Parallel()
	b := twoHosts(newBox(t).asRoot())
	b.plugIn("a/disk")
	b.sh("echo 3 > a/disk/f; $SYNC a/s a/disk b/d; ringsync verify a:s a:disk b/d")
	b.unplug("a/disk")
	for _, operands := range []string{"a/s a/disk b/d", "a:s a:disk b/d", "a/s a/disk b:d"} {
		b.refuses("ringsync verify " + operands).has("a disk belongs at .*/disk,.* --forget-disk /")
		b.exits(1, "ringsync verify --forget-disk $PWD/a/disk "+operands).has("disk is empty of files", "^verified 3 files")
	}
}

func TestMistakesWithSeveralSourcesReplaceNoSymlink(t *testing.T) {
	forVariants(t, []string{"a/ b/", "a: b/"}, func(b *box, route string) {
		b = withSources(b, route)
		b.sh("mkdir b/big; touch b/big/mine; ln -s ../big b/d/s")
		b.exits(1, "$SYNC --delete $ALL ${D}d").has("d/s: it is a symlink", "failed=1")
		b.sh("test -L b/d/s; test $(ls b/big) = mine; cmp a/far/note b/d/note; test -e b/d/t/h")

		b.sh("ln -s away a/far/was; touch -h -d 2020-01-01 a/far/was; $SYNC ${S}far ${D}e; rm a/far/was; mkdir a/far/was")
		b.sh("$SYNC -q ${S}far/was ${S}far/note ${D}e; test ! -L b/e/was").lacks(".") // that link was the source's own
	})
}

func TestVerifyFailsForAnEmptiedOneOfSeveralSources(t *testing.T) {
	forVariants(t, []string{"a/ b/", "a: b/"}, func(b *box, route string) {
		b = withSources(b, route)
		b.sh("mkdir a/unused; $SYNC ${S}unused $ALL ${D}d; ringsync verify ${S}unused $ALL ${D}d; ringsync verify --exclude '/s/*' $ALL ${D}d")
		b.sh("find a/s -type f -delete; rm b/d/s/f b/d/s/again; find a/s b/d/s -type l -delete")
		b.exits(1, "ringsync verify ${S}unused $ALL ${D}d").has("source .*s is empty of files", "failed=1")
	})
}

func TestDiskOfALaterSourceGoesDuringTheRun(t *testing.T) {
	forVariants(t, []string{"sync --delete", "move"}, func(b *box, command string) {
		b = b.asRoot()
		b.sh("mkdir -p s disk kept/t d/disk; head -c 600K /dev/urandom | split -b 100K - s/f; echo > kept/t/f; cp -a kept/t d/disk; echo > disk/litter; mount --bind kept disk")
		run := b.start("ringsync " + command + " -j 1 --bwlimit 300K s disk d")
		run.awaitCopying()
		run.whilePaused(func() { b.sh("if umount disk; then exit 1; fi; umount -l disk") })
		run.exits(1).has("disk: it was unmounted during the run")
		b.sh("cmp kept/t/f d/disk/t/f; test -e disk/litter")
	})
}
