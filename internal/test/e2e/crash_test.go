package e2e

import (
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

// twoVersions makes trees "old" and "new" with the same 40 names.
const twoVersions = `for v in old new; do mkdir -p $v/a $v/b; for i in $(seq 20); do
	head -c 30000 /dev/urandom > $v/a/$i; head -c 1${i}001 /dev/urandom > $v/b/$i; done; done
	rm old/a/1?; touch -d @1600000000 old/*/*`

func TestSignalsCleanUp(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s d; head -c 5000000 /dev/urandom > s/f; echo old > d/f; touch -d @1 d/f; echo extra > d/extra")
		before := b.treeState("d").contents()
		for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
			run := b.start("$SYNC --delete --no-resume --bwlimit 10 --manifest d/m s d")
			run.awaitCopying()
			testenv.Check(b, run.Process.Signal(signal))
			run.exits(code).has("stopped by a signal")
			b.expectEqual(b.treeState("d").contents(), before)
		}
	})
}

func TestClosedPipeLeavesNoTemporaries(t *testing.T) {
	b := newBox(t).asSelf()
	b.attach("d", faultfs.Mount(t).Dir)
	b.sh(twoVersions + "; { $SYNC -v --bwlimit 2M new d || echo $? > code; } | head -1; cat code; find d/ -name '.ringsync-*'").has(`\n141\n\z`)
}

// A copy that the run had no time to read is not a bad one.
func TestSignalDuringAComparisonLeavesTheCopyCurrent(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir s d; truncate -s 512M s/f d/f; touch -d @1600000000 s/f d/f")
	awaitOpening := b.whenOpened("d/f")
	run := b.start("$SYNC -c --manifest m --hash md5 s d") // which takes its time over holes
	awaitOpening()
	run.stopWith(syscall.SIGTERM, "sync")
	b.sh("stat -c %Y d/f").has("^1600000000$")
}
