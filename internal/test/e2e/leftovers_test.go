package e2e

import (
	"sync"
	"testing"

	"ringsync/internal/test/faultfs"
)

func TestKilledRunLeavesNothingBesideItsManifest(t *testing.T) {
	forVariants(t, []string{"out/m", "d/m", "d/extra/m"}, func(b *box, manifest string) {
		b.sh("mkdir -p s out d/extra; head -c 5000000 /dev/urandom > s/f; echo 1 > s/first")
		run := b.start("$SYNC --bwlimit 10 --reflink=never --manifest " + manifest + " s d")
		run.awaitCopying()
		run.kill()
		run.exits(-1)
		b.sh("$SYNC --manifest " + manifest + " s d")
		b.expectNoTemporaries(".")
	})
}

// On FUSE no file can be made without a name, so a kill always leaves one.
func TestNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	forVariantsInTurn(t, []string{
		"$SYNC --manifest out/m s d",
		"$SYNC --backup-dir $PWD/out s d",
		"$SYNC --backup-dir $PWD/out --delete-excluded --exclude f s d",
		"ringsync rsync -a --backup-dir=$PWD/out s/ d",
		"$SYNC s/sub/f out/renamed",
		"$SYNC --files-from list s out",
		"ringsync rsync -a s/sub/f out/",
	}, func(b *box, command string) {
		b, fuse := b.asSelf(), faultfs.Mount(b)
		b.attach("out", fuse.Dir)
		b.sh("mkdir -p s/sub; echo 1 > s/sub/f; $SYNC s d; echo 22 > s/sub/f; echo sub/f > list")
		writing, killed := make(chan struct{}), make(chan struct{})
		stall := sync.OnceFunc(func() { close(writing); <-killed })
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			if op.Name == "write" {
				stall()
			}
			return faultfs.Fault{}
		})
		run := b.start(command)
		await(b.T, "the first write", func() bool {
			select {
			case <-writing:
				return true
			default:
				return false
			}
		})
		run.kill()
		close(killed)
		run.exits(-1)
		if len(b.temporariesIn("out")) == 0 {
			b.Fatal("the kill left nothing to remove")
		}
		b.sh(command)
		b.expectNoTemporaries("out")
	})
}

func TestManifestOfALiveRunIsLeftAlone(t *testing.T) {
	b := newBox(t)
	b.sh(slowLog + "; mkdir out quick; echo 1 > quick/f")
	run := b.start("$SYNC --manifest out/slow s d" + slowly)
	run.awaitCopying()
	b.sh("$SYNC --manifest out/quick quick e")
	run.exits(0)
	b.sh("ringsync verify --manifest out/slow d; ringsync verify --manifest out/quick e")
}
