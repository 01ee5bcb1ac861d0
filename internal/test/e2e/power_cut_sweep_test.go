//go:build sweep

package e2e

import (
	"fmt"
	"slices"
	"testing"
)

// inEveryFilesystem tries only one under the race detector, which makes each process slow to start.
func inEveryFilesystem(t *testing.T, test func(b *box, filesystem string)) {
	forVariants(t, costlyCases("ext4", "xfs", "btrfs"), test)
}

func tryChanges(t *testing.T, engine string, tr cutTrial, changes ...change) {
	for _, tr.change = range changes {
		t.Run(tr.change.name, func(t *testing.T) {
			b := newBox(t)
			b.engine = engine
			b.expectToSurviveCuts(tr)
		})
	}
}

func TestDriveCutInEveryEngine(t *testing.T) {
	inEveryFilesystem(t, func(b *box, filesystem string) {
		inEngines(b.T, testedEngines(), func(b *box) {
			tr := cutTrial{filesystem: filesystem, command: bySync, mostCuts: 3}
			if b.engine == "auto" { // the others differ only in how the bytes are written
				tr.mostCuts = 20
			}
			tryChanges(b.T, b.engine, tr, freshCopy, update, renaming, watchRound)
		})
	})
}

func TestDriveCutInEveryCommand(t *testing.T) {
	inEveryFilesystem(t, func(b *box, filesystem string) {
		usual := []change{freshCopy, update, renaming}
		for _, way := range []struct {
			name, command string
			alone         bool
			changes       []change
		}{
			{"sync", bySync, false, []change{withBackup, manyFiles}},
			{"sync alone", bySync, true, slices.Concat(usual, []change{withBackup, manyFiles, watchRound})},
			{"few descriptors", "prlimit --nofile=48 " + bySync, false, []change{update}},
			{"push", byPush, false, usual},
			{"pull alone", byPull, true, []change{update}},
			{"rsync", byRsyncMode, false, usual},
			{"rsync alone", byRsyncMode, true, []change{update}},
		} {
			b.Run(way.name, func(t *testing.T) {
				tryChanges(t, "auto", cutTrial{filesystem: filesystem, command: way.command, alone: way.alone, mostCuts: 4}, way.changes...)
			})
		}
	})
}

func TestDriveCutFindsFaultsOnEveryFilesystem(t *testing.T) {
	inEveryFilesystem(t, func(b *box, filesystem string) {
		b.withDrive(filesystem) // which skips the test where the trials would skip
		expectCutsToFindFaults(b.T, filesystem, freshCopy, brokenName, unflushed)
		expectCutsToFindFaults(b.T, filesystem, renaming, lostFile)
	})
}

func TestDriveCutAfterAKillAtEveryCall(t *testing.T) {
	inEveryFilesystem(t, func(b *box, filesystem string) {
		for name, command := range map[string]string{"sync": bySync, "push": byPush, "rsync": byRsyncMode} {
			b.Run(name, func(t *testing.T) { newBox(t).expectRerunsToFlush(filesystem, command) })
		}
	})
}

func TestDriveThatIsSlowHoldsTheRunBack(t *testing.T) {
	const total, bound = 768 * mib, 400 * mib
	for _, c := range []struct{ name, piece, command string }{
		{"one file", "768M", bySync},
		{"many files", "512K", bySync},
		{"push", "768M", byPush},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t)
			b.sh(fmt.Sprintf("mkdir s; head -c %d /dev/zero | split -a3 -b %s - s/", total, c.piece))
			most := b.mostUnwritten(c.command)
			if t.Logf("at most %d MiB were unwritten", most/mib); most > bound {
				t.Fail()
			}
		})
	}
}
