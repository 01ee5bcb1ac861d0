package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestLargeFilesGoToTheDiskBehindTheCopy(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "strace")
	inEveryEngine(t, func(b *box) {
		testenv.NeedWarmCache(b)
		b.dir = testenv.NewDisk(b, "ext4").Dir
		const traced = "strace -f -qq -e signal=none -e trace=sync_file_range "
		b.sh("mkdir s; head -c 33M /dev/zero > s/f")
		b.sh(traced+"$SYNC s d; cmp s/f d/f").count("SYNC_FILE_RANGE_WRITE", 4).count("SYNC_FILE_RANGE_WAIT", 2)
		b.sh(traced + "$SYNC --no-fsync s scratch; rm -r scratch").lacks("sync_file_range")

		// The kernel reports a failed write-back once, so the flush would not see it again.
		b.exits(1, "touch s/f; "+traced+"-o calls -e inject=sync_file_range:error=EIO $SYNC s d").has("d/f: input/output error")
		b.sh("test s/f -nt d/f")
	})
}

func TestAColdLargeFileGoesPastTheCacheIfItIsFlushed(t *testing.T) {
	t.Parallel()
	testenv.NeedRing(t)
	b := newBox(t)
	b.dir = testenv.NewDisk(b, "ext4").Dir
	const evict = "dd if=s/f iflag=nocache count=0 status=none; "
	b.sh("mkdir s; head -c 9000001 /dev/urandom > s/f; sync s/f")
	b.sh(evict + "ringsync sync s d; cmp s/f d/f").has("engine=uring ")
	b.sh(evict + "ringsync sync --no-fsync s scratch").has("engine=kernel ")
}
