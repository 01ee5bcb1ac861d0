package e2e

import (
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestInPlaceKeepsTheInode(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.onDisk().sh(olderCopy)
		for _, edit := range []string{
			"scribble s/f 0 500 1023",
			"fallocate -p -o 1M -l 1M s/f",
			"truncate -s 2500001 s/f; chmod 400 s/f",
			"chmod 644 s/f; head -c 1500K /dev/urandom >> s/f",
			"truncate -s 100 s/f; truncate -s 5M s/f",
			": > s/f",
		} {
			b.sameInode("d/f", "d/f", func() { b.sh(scribble + edit + "; $SYNC --inplace s d").has(" replaced=1") })
			b.expectFinished("s/f", "d/f")
		}
	})
}

func TestInPlaceWritesLittle(t *testing.T) {
	b := parallelBox(t)
	disk := testenv.NewDisk(b, "ext4")
	b.attach("d", disk.Dir)
	// Written in small pieces, the copy is cached in small pieces, and only those can be dirty.
	b.sh(scribble + "mkdir s; head -c 8M /dev/urandom > s/f; dd if=s/f of=d/f bs=4K; sync -f d/f; scribble s/f 1 700 2000")
	_, before := deviceTraffic(b, disk.Device)
	b.sh("$SYNC --inplace s d; sync -f d/f").between("reused", 8*mib-20*kib, 8*mib-12*kib)
	if _, after := deviceTraffic(b, disk.Device); after-before > mib {
		b.Fatalf("%d bytes were written, for three blocks", after-before)
	}
	b.expectFinished("s/f", "d/f")
}

func TestInPlaceReplacesAFileWithOtherNames(t *testing.T) {
	b := parallelBox(t)
	b.sh(olderCopy + "cp -al d snap; scribble s/f 1")
	before := b.treeState("snap").copyable()
	b.sh("$SYNC --inplace s d")
	b.expectEqual(b.treeState("snap").copyable(), before)
	b.expectFinished("s/f", "d/f")
}

func TestInPlaceRefusals(t *testing.T) {
	b := parallelBox(t).inMemory()
	b.sh("mkdir s d old; echo new > s/f; echo older > d/f; touch -d @1 d/f")
	b.untouched("d", func() {
		b.exits(2, "$SYNC --inplace --no-clobber s d").has("--inplace")
		b.exits(2, "$SYNC --inplace --backup-dir ../old s d").has("must be a reflink")
		b.exits(2, "$SYNC -n --inplace --backup-dir ../old s d").has("must be a reflink")
		b.sh("$SYNC -n --inplace s d").has("^would sync 1 files")
	})
}

// unrelatedCopy makes a file, and a copy that has none of its bytes.
const unrelatedCopy = "mkdir -p s d; head -c 8M /dev/urandom > s/f; yes | head -c 8M > d/f; touch -d @1500000000 d/f; touch -d @1600000000 s/f s d; "

func (b *box) tear(signal syscall.Signal, flags string) output {
	b.Helper()
	out := b.interrupt("$SYNC --inplace s d "+flags, signal, "s/f", "d/f", 64*kib)
	b.sh("cat " + noteOf("d/f")).has(`\Af(\x00|\z)`)
	return out
}

func TestTornFileIsFinishedWhateverTheFlags(t *testing.T) {
	forVariants(t, costlyCases(
		"$SYNC -u s d",
		"$SYNC --no-clobber s d",
		"touch -r s/f d/f; $SYNC s d",
		"$SYNC --delete --exclude f s d; $SYNC -u s d",
		"echo other | $SYNC --files-from - s d; $SYNC -u s d",
		"echo f | $SYNC -u --files-from - s d",
		"ringsync rsync -a --ignore-existing s/ d/",
	), func(b *box, script string) {
		b.withRoom("d", "9m") // too little for a second copy
		b.sh("mkdir s; : > s/other; " + unrelatedCopy)
		b.sameInode("d/f", "d/f", func() {
			b.tear(syscall.SIGKILL, "")
			b.sh(script)
		})
		b.expectFinished("s/f", "d/f")
	})
}

func TestTornFileIsNamed(t *testing.T) {
	b := parallelBox(t)
	b.sh(unrelatedCopy)
	b.tear(syscall.SIGINT, "").has("d/f is half updated")
	b.exits(1, "ringsync verify --strict s d").has("^differs f: content").lacks("^extra")
	b.sh("$SYNC --exclude f s d").has("d/f is half updated")
	b.sh("rm d/f; $SYNC s d").lacks("half updated")
	b.expectFinished("s/f", "d/f")
}

func TestTornFileNeverOverwritesAGoodBackup(t *testing.T) {
	forVariants(t, costlyCases(
		"$SYNC --inplace $FLAGS s d; cmp s/f d/f",
		"$SYNC $FLAGS s d; cmp s/f d/f",
		"ln d/f disk/other; $SYNC $FLAGS s d; cmp s/f d/f",
		"rm s/f; $SYNC --delete $FLAGS s d; test ! -e d/f",
		"rm s/f; ln -s x s/f; $SYNC $FLAGS s d; test -L d/f",
	), func(b *box, script string) {
		const flags = "--backup-dir ../old"
		b.attach("disk", testenv.NewDisk(b, "xfs").Dir)
		b.sh("mkdir s disk/d; ln -s disk/d d; : > s/anchor; : > d/anchor; " + unrelatedCopy + "cp d/f good")
		b.tear(syscall.SIGKILL, flags)
		b.sh("cmp good disk/old/f; FLAGS='" + flags + "'; " + script + "; cmp good disk/old/f")
		b.expectNoTemporaries("disk")
	})
}

func TestInPlaceBackupIsAReflink(t *testing.T) {
	b := parallelBox(t)
	b.attach("disk", testenv.NewDisk(b, "btrfs").Dir)
	b.sh("mkdir disk/d; ln -s disk/d d; " + olderCopy + "cp -p d/f good; scribble s/f 4")
	before := b.usedBytes("disk/")
	b.sameInode("d/f", "d/f", func() { b.sh("$SYNC --inplace --backup-dir ../old s d") })
	b.expectFinished("s/f", "d/f")
	b.expectFinished("good", "disk/old/f")
	if grown := b.usedBytes("disk/") - before; grown > 2*mib {
		b.Fatalf("the backup takes %d bytes", grown)
	}
	b.exits(2, "$SYNC --inplace --backup-dir $PWD/elsewhere s d").has("must be a reflink")
}

func TestTornFileNeverPassesForAGoodOne(t *testing.T) {
	b := parallelBox(t)
	const torn = "mkdir s d; echo good > s/f; touch -d @1600000000 s/f; echo torn > d/f; "
	b.sh(torn + "printf f > " + noteOf("d/f") + "; touch -r s d")
	b.sh("$SYNC d restored").has("warning: .*d/f is half updated")
	b.exits(1, "$SYNC -u d s").has("d/f is half updated")
	b.sh("grep -x good s/f; rm -f " + noteOf("s/f") + "; touch -r d s; $SYNC -u s d")
	b.expectFinished("s/f", "d/f")

	b.sh("mkdir d/gone; : > " + noteOf("d/gone/f") + "; $SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestSourceThatVanishesFromATornFileIsAFailure(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s d; head -c 4M /dev/urandom > s/f; head -c 4M /dev/urandom > d/f; touch -d @1 d/f")
	run := b.start("$SYNC --inplace --bwlimit 2M s d")
	b.awaitStart("s/f", "d/f", 64*kib)
	run.whilePaused(func() { b.sh("rm s/f") })
	run.exits(1).has("half updated")
}

func TestNoteIsNotHeldAgainstALaterFile(t *testing.T) {
	b := parallelBox(t)
	b.sh(unrelatedCopy)
	b.interrupt("$SYNC --inplace s d", syscall.SIGKILL, "s/f", "d/f", 64*kib)
	b.sh("cp -a d copied; rm d/f; echo mine > d/f; $SYNC -u s d; grep -x mine d/f; $SYNC -u s copied")
	b.expectNoTemporaries("d")
	b.expectFinished("s/f", "copied/f")
}

func TestFileWrittenAfterATearIsNotTorn(t *testing.T) {
	b := parallelBox(t)
	b.sh(unrelatedCopy)
	b.tear(syscall.SIGKILL, "")
	b.sh("touch -d '1 minute ago' " + noteOf("d/f") + "; echo mine > d/f")
	b.sh("$SYNC -u s d; cat d/f").has("d/f is kept: an update of it was interrupted", "^mine$")
	b.exits(1, "$SYNC --no-clobber s d")
	b.sh("$SYNC --backup-dir ../attic s d; cat attic/f").has("^mine$").lacks("warning")
	b.expectFinished("s/f", "d/f")
}
