package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestVerifyFindsOneFlippedBit(t *testing.T) {
	t.Parallel()
	b := newBox(t).onDisk()
	b.sh(`mkdir s; head -c 3000000 /dev/zero > s/f; $SYNC s d
		printf '\001' | dd of=d/f bs=1 seek=2999999 conv=notrunc; touch -r s/f d/f`)
	b.exits(1, "ringsync verify s d").has("^differs f: content$")
	b.exits(1, "ringsync verify --direct s d").has("^differs f: content$")
	b.sh("$SYNC s d").has("^synced 0 files")
	b.sh("$SYNC -c --overwrite s d").has("^synced 1 files")
	b.sh("ringsync verify s d")
}

func TestStrictVerifySeesHardLinks(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/a; ln s/a s/b; cp -a --no-preserve=links s d; ringsync verify s d")
	b.exits(1, "ringsync verify --strict s d").has("hard links")
	b.exits(1, "ringsync verify --strict d s").has("hard links")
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
	t.Parallel()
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

func TestCorruptCopyIsNeverLeftLookingCurrent(t *testing.T) {
	withFUSE(t, "d", func(b *box, fuse *faultfs.FS) {
		for _, share := range []string{"", "ln d/f d/snapshot"} {
			b.sh("mkdir -p s; echo good > s/f; $SYNC s d; echo evil > d/f; touch -r s/f d/f; " + share)
			writes := 0
			fuse.Set(func(op faultfs.Op) faultfs.Fault {
				if op.Name == "write" {
					writes++
				}
				return faultfs.Fault{Corrupt: op.Name == "write"}
			})
			b.exits(1, "$SYNC --verify --overwrite s d").has("d/f: the copy read back wrong")
			if fuse.Set(nil); writes != 2 {
				b.Errorf("%d writes, want a copy and one more", writes)
			}
			b.sh("$SYNC s d; cmp s/f d/f")
		}
		b.sh("test $(stat -c %Y d/snapshot) -gt $(date -d '1 hour ago' +%s)")
	})
}

func TestManifestsWorkWithXxh128sum(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "xxh128sum")
	b := newBox(t)
	b.sh(everything + `; echo a > 'odd \ name'; cd ..; $SYNC --exclude sub s d; $SYNC --manifest m s d`)
	b.sh("cd d; xxh128sum --strict -c ../m").count(": OK$", 7)
	b.sh(`cd s; for style in '' --tag '--tag --little-endian'; do
		find . -type f -exec xxh128sum -q $style {} + | ringsync verify --strict --manifest - ../d; done`).count("^verified 7 files", 3)
}

func TestUnreadableManifestIsKept(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; $SYNC --manifest sums s d; chmod 0 sums; echo b > s/g")
	b.exits(2, "$SYNC --manifest sums s d").has("sums: permission denied")
	b.sh("chmod u+r sums; ringsync verify --strict --manifest sums d").has("^verified 1 files")
}

func TestPrivateManifestStaysPrivate(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; $SYNC --manifest m s d; chmod 600 m; echo b > s/g")
	b.sh("$SYNC --manifest m s d; grep -F ./g m; stat -c %a m").has("^600$")
}

func TestManifestInTheCopyOfAReadOnlySource(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; chmod 555 s")
	for range 2 {
		b.sh("$SYNC --manifest d/m s d")
		b.sh("ringsync verify --manifest d/m d; stat -c %a d").has("^verified 1 files", "^555$")
	}
}

func TestManifestKeepsTheLinesOfFilesThatArePassedOver(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; echo a > s/old; $SYNC --manifest m s d; echo b > s/new; $SYNC --ignore-existing --manifest m s d; cat m").has("/old$", "/new$").lacks("warning")
}
