package e2e

import (
	"os"
	"testing"

	"ringsync/internal/testenv"
)

// refuses demands exit code 2, and that nothing in the box has changed.
func (b *box) refuses(script string) output { b.Helper(); return b.refusesWith(2, script) }

func (b *box) refusesWith(code int, script string) (out output) {
	b.Helper()
	b.untouched(".", func() { out = b.exits(code, script) })
	return out
}

func TestOverlappingTrees(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s d/in; echo a > s/f; echo a > d/in/f; ln -s s alias")
		b.refuses("$SYNC s alias").has("same directory")
		b.refuses("$SYNC s s/../s").has("same directory")
		b.refuses("$SYNC s s/backup").has("inside source.*--exclude /backup")
		b.refuses("$SYNC --mkpath s new/../alias/x/y")
		b.refuses("$SYNC --delete d/in d").has("inside destination")
		b.refuses("$SYNC s d --backup-dir ../s/old").has("inside the source")
		b.sh("$SYNC --exclude /backup s s/backup; cmp s/f s/backup/f; test ! -e s/backup/backup")
	})
}

func TestOverlapThroughBindMounts(t *testing.T) {
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/sub d; echo a > s/sub/f; echo b > s/g")
	testenv.Mount(t, b.path("view"), "--bind", b.path("s/sub"))
	b.refuses("$SYNC s view").has("inside source")
	b.refuses("$SYNC --delete view s").has("inside destination")
	testenv.Mount(t, b.path("d/other"), "--bind", b.path("s/sub"))
	b.refuses("$SYNC s d").has("shows part of source")
}

func TestUnreadableDirectoryKeepsItsCopy(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/p; echo a > s/p/f; $SYNC s d; echo x > d/extra")
		for _, mode := range []string{"000", "111", "444"} {
			b.exits(1, "chmod "+mode+" s/p; $SYNC --delete s d").has("s/p: permission denied")
			b.sh("test -f d/p/f; test ! -e d/extra")
		}
	})
}

func TestDeletionGuards(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(`mkdir -p empty photos backup/photos backup/taxes strange/sub; echo a > photos/f; echo a > backup/f
			for i in $(seq 20); do : > strange/sub/$i; done`)
		b.refuses("$SYNC --delete empty backup").has("is empty.*--force-delete")
		b.refuses("$SYNC --delete photos backup").has("would remove backup/photos")
		b.refuses("$SYNC --delete -n photos/ backup")
		b.refuses("$SYNC --delete photos strange").has("21 entries.*shares no name")
		b.refuses("$SYNC --delete --force-delete --max-delete 20 photos strange").has("21 entries.*--max-delete 20")
		b.refuses("$SYNC --delete --force-delete --max-delete 0 photos backup")
		b.sh("rm strange/sub/1; $SYNC --delete --max-delete 20 photos strange").has(" deleted=20$")
		b.sh("$SYNC --delete --force-delete empty backup")
		b.expectCopy("empty", "backup")
	})
}

func TestRequireMount(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s usb")
		b.refuses("$SYNC --require-mount / --require-mount usb s usb/backup").has("usb is not a mount point")
		b.refuses("$SYNC --require-mount nowhere s usb/backup")
		b.sh("$SYNC --require-mount / s usb/backup")
	})
}

func TestMountsInTheDestinationAreNotEmptied(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b = b.asRoot()
		b.attach("d", testenv.NewDisk(b, "ext4").Dir)
		b.sh("mkdir s other; echo a > s/f; echo b > other/f; $SYNC s d").lacks("warning")
		testenv.Mount(b, b.path("d/extra/bound"), "--bind", b.path("other"))
		b.sh("$SYNC --delete s d; test -f other/f; test -d d/lost+found").has("d/extra/bound is a mount point")
		b.exits(1, "echo a > s/extra; $SYNC --delete s d").has("may not be deleted")
		b.sh("test -f other/f")
	})
}

func TestMountsInTheSource(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b = b.asRoot()
		testenv.Mount(b, b.path("s/disk"), "-t", "tmpfs", "tmpfs")
		testenv.Mount(b, b.path("s/proc"), "-t", "proc", "proc")
		b.sh("echo a > s/disk/f; $SYNC -v s d; test -f d/disk/f; test ! -e d/proc/1").has("^skip-mount proc/$")
		b.sh("$SYNC -vx --delete s d; test -f d/disk/f").has("^skip-mount disk/$")
		b.sh("$SYNC -x s s/disk/copy; test -d s/disk/copy/disk; test ! -e s/disk/copy/disk/f")
	})
}

func TestSecondRunIsLockedOut(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; head -c 5000000 /dev/urandom > s/f")
	first := b.start("$SYNC --bwlimit 10 s d")
	first.awaitCopying()
	b.exits(2, "$SYNC s d").has("another run.*--no-lock")
	b.sh("$SYNC --no-lock s d")
	testenv.Check(t, first.Process.Kill())
	first.exits(-1)
	b.sh("$SYNC s d")
}

func TestBackupDirectoryMayNotHoldEitherTree(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir -p s/s far/d; echo precious > s/f; echo 1 > s/s/f; $SYNC s far/d; echo 22 > s/s/f")
	b.refuses("$SYNC --backup-dir $PWD s far/d").has("could overwrite")
	b.refuses("$SYNC --backup-dir .. s far/d").has("could overwrite")
	b.refuses("$SYNC --backup-dir $PWD/s/s s/s/f far/d").has("could overwrite")
}

func TestProtectedPathsAsTheyAreSpelled(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir -p s/both d/both snap old; echo a > s/f; echo z > d/both/z; ln -s ../snap d/prev; ln -s ../old d/bk")
	b.sh("$SYNC --delete --link-dest prev --link-dest both --backup-dir bk/1 s d; test -L d/prev; test -L d/bk; test -f d/both/z")
	b.sh("echo notes > d/notes")
	b.refuses("$SYNC --no-clobber --manifest d/notes s d").has("not a manifest")
}

func TestCountThatCannotSeeRefuses(t *testing.T) {
	b := newBox(t)
	b.exits(2, "mkdir -p s d/p; echo a > d/p/f; chmod 0 d/p; $SYNC --delete s d").has("cannot count")
	b.sh("chmod 700 d/p; test -f d/p/f")
}

func TestMovedFileThatFailsKeepsItsOldCopy(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/dir; echo a > s/f; echo bb > s/dir/f; echo ccc > s/gone; : > s/stays; $SYNC s d; rm s/gone")
		b.exits(1, "mv s/f s/g; chmod 0 s/g; $SYNC --delete s d").has("may have been moved", " deleted=1 ")
		b.exits(1, "chmod 644 s/g; mv s/dir s/new; chmod 0 s/new; $SYNC --delete s d").has("may have moved to s/new")
		b.sh("test -f d/f; test -f d/dir/f; chmod 755 s/new; $SYNC --delete s d")
		b.expectCopy("s", "d")
	})
}

func TestDestinationRenamedDuringTheRun(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; head -c 500000 /dev/urandom > s/f")
	run := b.start("$SYNC --bwlimit 500 --reflink=never s d")
	run.awaitCopying()
	testenv.Check(t, os.Rename(b.path("d"), b.path("moved")))
	run.exits(1).has("d was moved")
}

func TestAwkwardDestinations(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; mkdir -m 333 box; $SYNC s/f box; cmp s/f box/f; chmod 755 box")
	b.sh("$SYNC s d; $SYNC --mkpath s nope/../d").has("unchanged=1")
	b.refuses("ulimit -n 14; $SYNC s new").has("ulimit -n")
}
