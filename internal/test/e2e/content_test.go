package e2e

import (
	"testing"
	"time"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestHolesStayHoles(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.onDisk().sh("mkdir s; truncate -s 4M s/f s/all; echo text >> s/f; truncate -s +4M s/f")
		for _, flags := range []string{"", ifLocal("--direct"), "--verify"} {
			b.sh("rm -rf d; $SYNC s d " + flags + "; test $(du -sk d | cut -f1) -lt 200")
			b.expectCopy("s", "d")
		}
	})
}

func TestFilesThatMisstateTheirSize(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.onDisk().sh(`mkdir s; ln -s /proc/version s/proc; ln -s /sys/devices/system/cpu/online s/sys
			for flags in '' --verify ` + ifLocal("--direct") + `; do
				rm -rf d; $SYNC -L $flags s d; cat s/proc | cmp - d/proc; cat s/sys | cmp - d/sys; ringsync verify -L s d
			done`)
	})
}

func TestDataReportedAsAHole(t *testing.T) {
	withFUSE(t, "s", func(b *box, fuse *faultfs.FS) {
		b.sh("echo data > s/f; truncate -s 2M s/f")
		fuse.Set(faultfs.Always("lseek", faultfs.Fault{AllHole: true}))
		b.exits(1, "$SYNC s fooled; ringsync verify s fooled").has("differs f")
		b.sh("$SYNC --verify s d; cmp s/f d/f")
	})
}

func TestBandwidthLimitIsNeverExceeded(t *testing.T) {
	t.Parallel()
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

func TestReflinks(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "filefrag")
	for _, kind := range []string{"xfs", "btrfs"} {
		b := newBox(t)
		b.dir = testenv.NewDisk(t, kind).Dir
		b.sh("mkdir s; head -c 2000001 /dev/urandom > s/f; truncate -s 9M s/holes; cat s/f >> s/holes")
		extents := func(dir string) output { return b.sh("PATH=$PATH:/sbin filefrag -sv " + dir + "/*") }
		for _, b.engine = range []string{"kernel", "auto"} {
			b.sh("rm -rf d e; $SYNC --reflink=never s d").has("engine=.*kernel")
			extents("d").lacks("shared")
			b.sh("$SYNC --verify --manifest m s e; ringsync verify --manifest m e").has("engine=kernel")
			extents("e").count(`last,shared,eof`, 2)
			b.expectCopy("s", "d")
			b.expectCopy("s", "e")
		}
		// A reflink needs no room.
		b.sh("head -c 150M /dev/zero > s/big; $SYNC s e; $SYNC s f; cmp s/big f/big")
	}
}
