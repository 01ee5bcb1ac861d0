package e2e

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

// damageOnDevice changes the first byte of text where the disk first holds it, unseen by the filesystem and its cache.
func damageOnDevice(t *testing.T, disk *testenv.Disk, text string) {
	image, err := os.OpenFile(disk.Image, os.O_RDWR, 0)
	testenv.Check(t, err)
	defer image.Close()
	piece := make([]byte, mib)
	for offset := int64(0); ; offset += mib {
		_, err := image.ReadAt(piece, offset)
		testenv.Check(t, err)
		if at := bytes.Index(piece, []byte(text)); at >= 0 {
			_, err = image.WriteAt([]byte("#"), offset+int64(at))
			testenv.Check(t, err)
			return
		}
	}
}

func TestVerifyJudgesTheDevice(t *testing.T) {
	forVariants(t, costlyCases("ext4", "xfs", "btrfs"), func(b *box, kind string) {
		disk := testenv.NewDisk(b, kind)
		b.attach("disk", disk.Dir)
		for i, operands := range []string{"s disk/d", "disk/d s", "--manifest sums disk/d"} {
			text := fmt.Sprint("PHOTO-DATA-", i)
			// The user who verifies may only read the files.
			b.asRoot().sh("mkdir -p s disk/d; yes " + text + " | head -c 100000 | tee s/f > disk/d/f; ringsync hash s > sums; sync -f disk/d")
			b.sh("ringsync verify " + operands + "; cmp s/f disk/d/f")
			damageOnDevice(b.T, disk, text)
			b.exits(1, "ringsync verify "+operands).count(`^differs f\b|d/f: input/output error`, 1) // btrfs has checksums of its own
		}
	})
}
