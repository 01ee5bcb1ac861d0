package e2e

import (
	"testing"
	"time"

	"ringsync/internal/testenv"
)

func TestReadOnlyDirectories(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/ro s/gone/ro; echo a > s/ro/a; echo a > s/gone/ro/a; chmod 555 s/ro s/gone/ro s; $SYNC s d")
		b.sh("chmod -R u+w s; mv s/ro/a s/ro/b; rm -r s/gone; chmod 555 s/ro s; chmod 0 d/gone; $SYNC --delete s d")
		b.expectCopy("s", "d")
	})
}

func TestTypeChanges(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/dir s/empty; echo a > s/dir/f; echo b > s/file; $SYNC s d")
		b.sh("rm -r s/*; mkdir s/file; echo c > s/file/f; echo d > s/dir; echo e > s/empty")
		b.exits(1, "$SYNC s d").has("d/dir: a directory that is not empty")
		b.sh("test -f d/dir/f; test -f d/file/f; test -f d/empty; $SYNC --delete s d")
		b.expectCopy("s", "d")
	})
}

func TestDeletionFollowsPublishing(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/a s/z; echo x > s/a/f; echo y > s/z/g; $SYNC s d; mv s/a/f s/z; mv s/z/g s/a")
		b.sh("$SYNC -v --delete s d").lacks(`(?s)^delete.*^copy`).count("^delete", 2)
	})
}

func TestOtherNamesOfAnInodeAreNeverAltered(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; for f in content mode time; do echo a > s/$f; done; ln -s a s/link; $SYNC s d; cp -al d snap")
		before := b.snapshot("snap").copyable()
		b.sh("$SYNC s d").has("^synced 0 files")
		b.sh("echo b >> s/content; chmod 600 s/mode; touch -d @1600000000 s/time; touch -h -d @1600000000 s/link; $SYNC -c s d")
		b.expectEqual(b.snapshot("snap").copyable(), before)
		b.expectCopy("s", "d")
	})
}

func TestSnapshots(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/sub; for f in same mode content sub/twin; do echo a > s/$f; done; ln s/same s/sub/hard; ln s/sub/twin s/twin")
		b.sh("$SYNC --link-dest ../none s one").has("warning: --link-dest /.*/none: no such file")
		before := b.snapshot("one").copyable()
		b.sh("chmod 600 s/mode; echo b >> s/content; rm s/twin; cp -p s/sub/twin s/twin")
		b.sh("$SYNC --link-dest ../one --verify --manifest m s two").has("^synced 3 files .* linked=3 verified=6$")
		b.sh("test one/same -ef two/sub/hard; ringsync verify --strict --manifest m two")
		b.expectCopy("s", "two")
		b.expectEqual(b.snapshot("one").copyable(), before)

		b.sh("echo X > two/same; touch -r s/same two/same; $SYNC -c --link-dest ../two s three")
		b.expectCopy("s", "three")
		b.untouched("s", func() { b.sh("$SYNC --link-dest ../s s four") })
		b.sh("$SYNC --link-dest /proc s five").has("another filesystem")
		b.sh("mv one two/earlier; $SYNC --delete --link-dest earlier s two; test -f two/earlier/same")
	})
}

func TestBackupDirectory(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		for _, place := range []string{"inside", "beside", "elsewhere"} {
			b.Run(place, func(t *testing.T) {
				b := &box{T: t, dir: testenv.SharedTempDir(t), engine: b.engine}
				dir := map[string]string{"inside": "old/1", "beside": "../old"}[place]
				if dir == "" {
					dir = testenv.NewDisk(t, "tmpfs").Dir + "/old"
				}
				b.sh("mkdir -p s/gone/empty; cd s; echo 1 > changed; echo 2 > gone/f; echo 3 > todir; ln -s x link; chmod 700 gone; $SYNC . ../d")
				want := b.snapshot("d").contents()
				b.sh("cd s; echo new > changed; rm -r gone link todir; mkdir todir")
				b.sh("for i in 1 2; do $SYNC --delete --backup-dir " + dir + " s d; done; ringsync verify --strict --exclude /old s d")
				b.attach("backups", b.path("d/"+dir))
				if place == "elsewhere" {
					b.sh("ln -sfn " + dir + " backups")
				}
				b.expectEqual(b.snapshot("backups").contents(), want)
				b.sh("stat -c %a backups/gone").has("^700$")
			})
		}
	})
}

func TestFailedBackupBlocksTheChange(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; mkdir -m 500 old; echo 1 > s/f; echo 2 > s/gone; $SYNC s d; echo new > s/f; rm s/gone; echo 3 > s/fresh")
		b.exits(1, "$SYNC --delete --backup-dir ../old s d").count("left as it is, because its backup", 2)
		b.sh("cat d/f d/gone d/fresh; ls -A d").has(`\A1\n2\n3\nf\nfresh\ngone\n\z`)
	})
}

func TestSecondCardDoesNotClobberTheFirst(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(`mkdir one two two/dir; echo 1 > one/clip; echo 2 > two/clip; touch -r one/clip two/clip
			echo s | tee one/same two/same one/dir; echo n > two/new; $SYNC one d`)
		b.exits(1, "$SYNC --no-clobber --verify two d").has("d/clip: exists with other content", "d/dir: exists", " failed=2$")
		b.sh("cmp one/clip d/clip; test ! one/clip -nt d/clip; cmp one/dir d/dir; cmp two/new d/new")
	})
}

func TestUpdateKeepsNewerFiles(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s d; echo src | tee s/newer s/older; echo dst | tee d/newer d/older; touch -d tomorrow d/newer; touch -d yesterday d/older")
		b.sh("$SYNC -qu s d; cat d/newer d/older").has(`\Adst\nsrc\n\z`)
	})
}

func TestBandwidthLimitIsNeverExceeded(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; for f in a b c; do head -c 110000 /dev/urandom > s/$f; done")
		start := time.Now()
		b.sh("$SYNC --bwlimit 1M --reflink=never s d")
		if took := time.Since(start); took < 280*time.Millisecond { // a lower bound, which no slow machine can break
			b.Errorf("330,000 bytes at 1 MiB a second took %v", took)
		}
		b.expectCopy("s", "d")
	})
}

func TestManifestsWorkWithXxh128sum(t *testing.T) {
	testenv.NeedTools(t, "xxh128sum")
	inEveryEngine(t, func(b *box) {
		b.sh(everything + `; echo a > 'odd \ name'; cd ..; $SYNC --exclude sub s d; $SYNC --manifest m s d`)
		b.sh("cd d; xxh128sum --strict -c ../m").count(": OK$", 7)
		b.sh(`cd s; for style in '' --tag '--tag --little-endian'; do
			find . -type f -exec xxh128sum -q $style {} + | ringsync verify --strict --manifest - ../d; done`).count("^verified 7 files", 3)
	})
}

func TestBadCopyStaysIfItCannotBeBackedUp(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s d; mkdir -m 500 old; echo new > s/f; echo old > d/f; touch -r s/f d/f; cp -al d snap")
	for _, flag := range []string{"-c", "--verify"} {
		b.exits(1, "$SYNC --backup-dir ../old s d "+flag)
		b.sh("test d/f -ef snap/f")
	}
}
