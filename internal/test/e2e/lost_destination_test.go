package e2e

import (
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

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

func TestDestinationRenamedDuringTheRun(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; head -c 1M /dev/urandom > s/f")
	run := b.start("$SYNC --bwlimit 500 --reflink=never s d")
	run.awaitCopying()
	testenv.Check(t, os.Rename(b.path("d"), b.path("moved")))
	run.exits(1).has("d was moved")
}
