package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

func TestMountsInTheDestinationAreNotEmptied(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.attach("d", testenv.NewDisk(b, "ext4").Dir)
	b.sh("mkdir s other; echo a > s/f; echo b > other/f; $SYNC s d").lacks("warning")
	testenv.Mount(b, b.path("d/extra/bound"), "--bind", b.path("other"))
	b.sh("$SYNC --delete s d; test -f other/f; test -d d/lost+found").has("d/extra/bound is a mount point")
	b.exits(1, "echo a > s/extra; $SYNC --delete s d").has("may not be deleted")
	b.sh("test -f other/f")
}

func TestMountsInTheSource(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	testenv.Mount(b, b.path("s/disk"), "-t", "tmpfs", "tmpfs")
	testenv.Mount(b, b.path("s/proc"), "-t", "proc", "proc")
	b.sh("echo a > s/disk/f; $SYNC -v s d; test -f d/disk/f; test ! -e d/proc/1").has("^skip-mount proc/$")
	b.sh("$SYNC -vx --delete s d; test -f d/disk/f").has("^skip-mount disk/$")
	b.sh("$SYNC -x s s/disk/copy; test -d s/disk/copy/disk; test ! -e s/disk/copy/disk/f")
}

func TestMountThatGoesAwayDuringTheRunKeepsItsCopy(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.engine = "rw" // which finishes s/a before the walk goes on
	testenv.Mount(b, b.path("s/z"), "-t", "tmpfs", "tmpfs")
	b.sh("echo precious | tee s/z/f s/z/g; $SYNC s d; head -c 2M /dev/urandom > s/a")
	run := b.start("$SYNC -j1 --delete --bwlimit 1M --reflink=never s d")
	run.awaitCopying()
	testenv.Check(b, unix.Unmount(b.path("s/z"), unix.MNT_DETACH))
	run.exits(1).has("s/z")
	b.sh("cat d/z/f d/z/g").count("^precious$", 2)
}
