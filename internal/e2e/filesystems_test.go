package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ringsync/internal/testenv"
)

func TestLinuxFilesystems(t *testing.T) {
	for _, kind := range []string{"ext4", "xfs", "btrfs", "tmpfs"} {
		t.Run(kind, func(t *testing.T) {
			disk := testenv.NewDisk(t, kind)
			inEveryEngine(t, func(b *box) {
				b.attach("disk", disk.Dir)
				b.sh(everything)
				b.setXattr("s/file", "user.note", "1")
				there := "disk/" + b.engine
				b.sh("$SYNC --verify s " + there + "; $SYNC " + there + " " + there + "2; $SYNC --direct " + there + "2 back")
				b.expectCopy("s", "back")
				b.sh("$SYNC -v s " + there).has(`\Asynced 0 files`)
			})
		})
	}
}

func TestDatesAndAttributesThatDoNotFit(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.attach("wide", testenv.NewDisk(b, "tmpfs").Dir)
		b.attach("narrow", testenv.NewDisk(b, "ext4").Dir)
		b.sh("cd wide; mkdir s; echo a | tee s/past s/future s/attr; touch -d '1500-01-01 0:0:0.5' s/past; touch -d '9000-01-01 0:0:0.5' s/future")
		b.setXattr("wide/s/attr", "user.large", strings.Repeat("x", 8000))
		b.sh("$SYNC wide/s wide/d").lacks("warning")
		b.expectCopy("wide/s", "wide/d")

		b.sh("$SYNC wide/s narrow/d").count("warning", 1).has(`\(mtime, xattrs\)`)
		b.sh("$SYNC wide/s narrow/d; $SYNC --link-dest ../d wide/s narrow/snap; $SYNC wide/s narrow/d").count("^synced 0 files", 3)
		b.sh("echo b > wide/s/future; touch -d 9001-01-01 wide/s/future; $SYNC wide/s narrow/d; cmp wide/s/future narrow/d/future")
	})
}

func onExFAT(t *testing.T, test func(b *box, disk *testenv.Disk)) {
	inEveryEngine(t, func(b *box) {
		disk := testenv.NewDisk(b, "exfat")
		b.attach("d", disk.Dir)
		test(b.asRoot(), disk)
	})
}

func TestExFATIsNotCopiedTwice(t *testing.T) {
	onExFAT(t, func(b *box, disk *testenv.Disk) {
		b.sh("mkdir -p s/sub; echo a | tee s/a s/sub/b s/epoch; ln s/a s/hard; chown 5:5 s/a; chmod 640 s/a; touch -d @1600000001.987654321 s/a; touch -d @1 s/epoch")
		b.setXattr("s/a", "user.note", "1")
		b.sh("$SYNC --verify s d").count("warning", 1).has("^synced 4 files")
		b.sh("$SYNC s d").has("^synced 0 files")
		disk.Remount()
		b.sh("$SYNC -n --delete s d; $SYNC -v --delete s d; ringsync verify s d").count("sync(ed)? 0 files", 2).lacks("^repair (a|sub/b)$")
		b.sh("echo b > s/a; touch -d @1600000002.1 s/a; $SYNC s d; cmp s/a d/a; cmp s/a d/hard")
	})
}

func TestExFATFoldsCase(t *testing.T) {
	onExFAT(t, func(b *box, _ *testenv.Disk) {
		b.sh("mkdir -p s/Dir s/dir; echo upper | tee s/Clip.mov s/Dir/f s/É; echo lower case | tee s/clip.mov s/dir/f s/é")
		for _, flags := range []string{"-n", "", "--delete"} {
			b.exits(1, "$SYNC s d "+flags).has("d/clip.mov: .*another entry", "d/dir: .*another entry", "d/é: ", " failed=3$")
		}
		b.sh("cat d/Clip.mov d/Dir/f d/É").count("^upper$", 3)

		// A newcomer never displaces the name that is there.
		b.exits(1, "rm -r s/dir s/é; mv s/clip.mov s/CLIP.mov; $SYNC s d").has("d/CLIP.mov: ")
		// A name that only changed case is not extra.
		b.sh("rm s/CLIP.mov; mv s/Clip.mov s/cLIP.mov; mv s/Dir s/DIR; $SYNC --delete s d; diff s/cLIP.mov d/cLIP.mov; test -f d/DIR/f").lacks("deleted")
	})
}

func TestExFATCannotHoldEverything(t *testing.T) {
	onExFAT(t, func(b *box, _ *testenv.Disk) {
		b.sh("mkdir s; echo a > 's/take 10:30?.wav'; echo b > s/fine; ln -s fine s/link")
		b.exits(1, "$SYNC s d").has(`d/take 10:30\?.wav: .*does not allow this name`, "d/link: .*unable to hold a symlink")
		b.sh("ls -A d").has(`\Afine\n\z`)
	})
}

func TestFullDestination(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		testenv.Mount(b, b.path("d"), "-t", "tmpfs", "-o", "size=1m", "tmpfs")
		b = b.asRoot()
		b.sh("mkdir s; echo old > d/big; echo a > s/small; head -c 2097152 /dev/urandom > s/big")
		b.exits(1, "$SYNC s d").has("d/big: no space left on device: it needs 2097152 bytes")
		b.sh("cat d/big; ls -A d").has(`\Aold\nbig\nsmall\n\z`)

		b.sh("rm s/big; for i in $(seq 100); do head -c 100000 /dev/urandom > s/$i; done")
		b.exits(1, "$SYNC --delete s d").count("^ringsync:", 1).has("the destination is full")
		b.sh("test -f d/big; rm d/big; for f in $(ls -A d); do cmp s/$f d/$f; done")
	})
}

func TestVanishedDestination(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		disk := testenv.NewDisk(b, "ext4")
		b.sh("mkdir s; for i in $(seq 100); do head -c 50000 /dev/urandom > s/$i; done")
		for dest, vanish := range map[string]func(){
			"d":             func() { await(b.T, "the removal", func() bool { return os.RemoveAll(b.path("d")) == nil }) },
			disk.Dir + "/d": func() { disk.CutPower(false) },
		} {
			run := b.start("$SYNC --bwlimit 500 s " + dest)
			run.awaitCopying()
			vanish()
			run.exits(1).count("^ringsync:", 1).has("has gone or takes no more writes")
		}
	})
}

// deviceTraffic returns the bytes that a block device has read and written.
func deviceTraffic(b *box, device string) (read, written int) {
	stat, err := os.ReadFile("/sys/block/" + filepath.Base(device) + "/stat")
	testenv.Check(b, err)
	bytes := func(field int) int {
		sectors, err := strconv.Atoi(strings.Fields(string(stat))[field])
		testenv.Check(b, err)
		return sectors * 512
	}
	return bytes(2), bytes(6)
}

func TestVerifyReachesTheDevice(t *testing.T) {
	const size = 2 << 20
	inEveryEngine(t, func(b *box) {
		disk := testenv.NewDisk(b, "ext4")
		b.attach("disk", disk.Dir)
		b.sh("mkdir s; head -c 2097152 /dev/urandom > s/f")
		for i, command := range []string{"$SYNC --verify s disk/d", "$SYNC --verify s disk/d", "ringsync verify --direct s disk/d"} {
			readBefore, writtenBefore := deviceTraffic(b, disk.Device)
			b.sh(command)
			read, written := deviceTraffic(b, disk.Device)
			if read-readBefore < size || i == 0 && written-writtenBefore < size {
				b.Errorf("%s: the device read %d and wrote %d bytes", command, read-readBefore, written-writtenBefore)
			}
			b.sh("cmp s/f disk/d/f") // which fills the cache for the next round
		}
	})
}

func TestReflinks(t *testing.T) {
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

func TestExFATGuardsIgnoreCase(t *testing.T) {
	onExFAT(t, func(b *box, _ *testenv.Disk) {
		b.sh("mkdir -p photos/cache d/Photos d/Prev d/Cache; echo a | tee photos/SUMS d/SUMS d/Photos/f d/Prev/f d/Cache/f")
		b.exits(2, "$SYNC --delete photos d").has("would remove")
		b.exits(2, "$SYNC --manifest d/sums photos d").has("source's own")
		b.sh("rm -r d/Photos; $SYNC --delete --link-dest prev --exclude /cache photos d; test -f d/Prev/f; test -f d/Cache/f")
	})
}

func TestNearlyFullDestination(t *testing.T) {
	b := newBox(t).asRoot()
	testenv.Mount(t, b.path("d"), "-t", "tmpfs", "-o", "size=8m", "tmpfs")
	b.sh("mkdir s; for i in $(seq 60); do head -c 100K /dev/urandom > s/$i; done; $SYNC s d; touch s/*; $SYNC --verify s d").count("^synced 60 files", 2)
	b.exits(1, "head -c 3M /dev/zero > s/big; mkdir s/sub; echo a > s/sub/f; $SYNC -j1 s d").has("d/big: no space", "^synced 1 files")
}
