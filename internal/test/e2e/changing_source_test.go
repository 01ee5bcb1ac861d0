package e2e

import (
	"bytes"
	"os"
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestSourceThatChangesDuringItsCopy(t *testing.T) {
	withFUSE(t, "s", func(b *box, fuse *faultfs.FS) {
		for _, step := range []int{-100, 0, 100} { // shrinks, is rewritten, grows
			for _, changes := range []int{1, 1000} {
				b.sh("mkdir -p d; echo old > d/f; head -c 100000 /dev/urandom > s/f")
				size, left := 100_000, changes
				fuse.Set(func(op faultfs.Op) faultfs.Fault {
					if op.Name == "read" && op.Offset == 0 && left > 0 {
						size, left = size+step, left-1
						must(os.WriteFile(fuse.Backing+"/f", bytes.Repeat([]byte{byte(left)}, size), 0o644))
						must(syscall.UtimesNano(fuse.Backing+"/f", []syscall.Timespec{{}, {Sec: 1e9 + int64(left)}}))
					}
					return faultfs.Fault{}
				})
				if changes == 1 {
					b.sh("$SYNC --overwrite s d; cmp s/f d/f")
				} else {
					b.exits(1, "$SYNC --overwrite s d").has("s/f: it kept changing")
					b.sh("cat d/f; ls -A d").has(`\Aold\nf\n\z`)
				}
				fuse.Set(nil)
			}
		}
	})
}

func TestSourceThatVanishes(t *testing.T) {
	withFUSE(t, "s", func(b *box, fuse *faultfs.FS) {
		b.sh("mkdir s/dir; echo a > s/file; echo b > s/stays")
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			if op.Name == "lookup" && (op.Entry == "file" || op.Entry == "dir") {
				_ = os.Remove(fuse.Backing + "/" + op.Entry)
			}
			return faultfs.Fault{}
		})
		b.sh("$SYNC s d").has("s/file vanished", "s/dir vanished", "^synced 1 files .* vanished=2$")
		testenv.Check(b, os.WriteFile(fuse.Backing+"/file", nil, 0o644))
		b.exits(24, "ringsync rsync -a s/ d").has(`^file has vanished: "s/file"$`)
	})
}
