package e2e

import (
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestHardLinksFarApart(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir s; echo a > s/f; echo b > outside
		for i in $(seq 30); do mkdir -p s/$i/x; ln s/f s/$i/x/f; ln outside s/$i/g; done`)
	b.sh("$SYNC -j8 s d").has("^synced 2 files .* linked=59$")
	b.expectCopy("s", "d")
	b.sh("ln s/f s/0first; chmod 600 s/f; $SYNC s d").has("^synced 0 files")
	b.expectCopy("s", "d")
}

func TestBrokenHardLinksAreSeparated(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for _, replace := range []string{"echo other > s/b", "cp -p s/a s/b"} {
		b.sh("rm -rf s d; mkdir s; echo a > s/a; ln s/a s/b; $SYNC s d; rm s/b; " + replace + "; $SYNC s d")
		b.expectCopy("s", "d")
	}
}

func TestJoiningLinksKeepsTheRightFile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo A > s/a; echo B > s/b; touch -d @1600000000 s/a s/b; $SYNC s d; ln -f s/b s/a; $SYNC s d")
	b.expectCopy("s", "d")
}

func TestLinkBrokenDuringTheRun(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; echo v1 > s/a; ln s/a s/b; ln s/a outside; mkdir s/sub; head -c 1000000 /dev/urandom > s/sub/slow")
	run := b.start("$SYNC -j1 --bwlimit 1M --reflink=never s d")
	run.awaitCopying()
	b.sh("echo b > new; mv new s/b; echo a > s/a")
	run.exits(0)
	b.sh("cat d/b").has(`\A(b|v1)\n`)
}

func TestNextHardLinkTakesOver(t *testing.T) {
	withFUSE(t, "d", func(b *box, fuse *faultfs.FS) {
		b.sh("mkdir s; echo x > s/a; ln s/a s/b; ln s/a s/c")
		fuse.Set(func(op faultfs.Op) (fault faultfs.Fault) {
			if op.Name == "rename" && op.Entry == "a" {
				fault.Errno = syscall.EIO
			}
			return fault
		})
		b.exits(1, "$SYNC s d").has("d/a: input/output error", " linked=1 failed=1$")
		b.sh("test d/b -ef d/c")
	})
}

func TestOtherNamesOfAnInodeAreNeverAltered(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; for f in content mode time; do echo a > s/$f; done; ln -s a s/link; $SYNC s d; cp -al d snap")
	before := b.treeState("snap").copyable()
	b.sh("$SYNC s d").has("^synced 0 files")
	b.sh("echo b >> s/content; chmod 600 s/mode; touch -d @1600000000 s/time; touch -h -d @1600000000 s/link; $SYNC -c s d")
	b.expectEqual(b.treeState("snap").copyable(), before)
	b.expectCopy("s", "d")
}

// Each b needs a new copy, and its name beyond the mount is judged only after that is flushed.
// There are many, because files that want the same old copy take their turns in no fixed order.
func TestSeparatedHardLinksAcrossAMountAreAllSynced(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.dir = testenv.NewDisk(b, "tmpfs").Dir
	testenv.Mount(b, b.path("d/m"), "-t", "tmpfs", "tmpfs")
	const resync = "$SYNC --jobs 1 --fsync --manifest sums s d"
	b.sh("mkdir -p s/m; for i in $(seq 16); do echo $i > s/a$i; for name in b m/a m/b; do ln s/a$i s/$name$i; done; done; " + resync)
	b.sh("for i in $(seq 16); do for name in b m/a; do cp -p --remove-destination s/a$i s/$name$i; done; ln -f s/b$i s/m/b$i; done")
	b.sh(resync)
	b.sh("ringsync verify --strict --manifest sums d").has("^verified 64 files")
}
