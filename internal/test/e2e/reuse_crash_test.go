package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestPowerCutsDuringReuse(t *testing.T) {
	forVariants(t, costlyCases("ext4", "xfs"), func(b *box, kind string) {
		disk := testenv.NewDisk(b, kind)
		b.attach("disk", disk.Dir)
		b.sh("ln -s disk/d d")
		const anew = "rm -rf s disk/d; mkdir disk/d; "
		// The kernel may write a file's data at any time. Here it does so just before the cut.
		cutDuring := func(flags, written string) {
			run := b.start("$SYNC --bwlimit 1M s d " + flags)
			b.awaitStart("s/f", written, 128*kib)
			b.sh("sync -d " + written)
			disk.CutPower(false)
			run.kill()
			_ = run.Wait()
			run.awaitNoProcess()
			disk.Remount()
		}

		b.sh(anew + largeFile + "echo old > d/f; touch -d @1 d/f; sync -f d/f")
		cutDuring("", partialOf("d/f"))
		b.sh("grep -x old d/f; $SYNC s d").between("reused", 128*kib, 8*mib)
		b.expectFinished("s/f", "d/f")

		b.sh(anew + unrelatedCopy + "sync -f d/f")
		cutDuring("--inplace", "d/f")
		b.sh("test -f " + noteOf("d/f") + "; $SYNC -u s d")
		b.expectFinished("s/f", "d/f")

		// The note's removal and the new time must not reach the disk before the data.
		b.sh(scribble + "sync -f d/f; scribble s/f 0 900; $SYNC --inplace s d")
		disk.Crash(true)
		if !b.sameBytes("s/f", "d/f") {
			b.Fatal("the update in place was lost")
		}

		// A file that is built from its old copy, by reflink or from the changed blocks.
		b.sh(scribble + "scribble s/f 3 700; $SYNC --fsync s d")
		disk.Crash(false)
		b.expectFinished("s/f", "d/f")

		// The old name's content was never flushed.
		b.sh("rm -r s disk/d; mkdir -p s/album; head -c 100K /dev/urandom > s/album/f; : > s/anchor; $SYNC s disk/d; mv s/album s/new")
		b.sh(syncMoves + "--delete --fsync s d").has(" moved=1 ")
		disk.Crash(false)
		b.expectCopy("s", "d")
	})
}
