//go:build sweep

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/test/drive"
	"ringsync/internal/test/testenv"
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
		intoDirectory := change{name: "into a directory", flags: "--delete", edit: "mv s/doc was; mkdir s/doc; mv was s/doc/f; noise 100 s/doc/g; noise 100 s/doc/h"}
		usual := []change{freshCopy, update, renaming}
		for _, way := range []struct {
			name, command string
			alone         bool
			changes       []change
		}{
			{"sync", bySync, false, []change{withBackup, manyFiles, intoDirectory}},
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

// dirtied counts the bytes that the processes have given the kernel to write.
func dirtied(pids []int) (total int64) {
	for _, pid := range pids {
		counts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid)) // it may have ended
		_, rest, _ := strings.Cut(string(counts), "\nwrite_bytes: ")
		var bytes int64
		_, _ = fmt.Sscan(rest, &bytes)
		total += bytes
	}
	return total
}

// mostUnwritten returns how far a run ever got ahead of a slow drive.
func (b *box) mostUnwritten(command string) (most int64) {
	if _, err := os.Stat("/proc/self/io"); err != nil {
		testenv.Skip(b, "needs a kernel that counts each process's writes")
	}
	disk := drive.NewSlow(b, "ext4", 200*mib)
	b.attach("disk", disk.Dir)
	before, run := disk.Written(), b.start(command)
	await(b.T, "the run to end", func() bool {
		pids := run.processes()
		given := dirtied(pids) // first, so that a pause here can only make the lead smaller
		most = max(most, given-(disk.Written()-before))
		return len(pids) == 0
	})
	run.exits(0)
	return most
}

func TestDriveThatIsSlowHoldsTheRunBack(t *testing.T) {
	for _, c := range []struct {
		name, command       string
		total, piece, bound int64
	}{
		{"one file", bySync, 128 * mib, 128 * mib, 64 * mib},
		{"push", byPush, 128 * mib, 128 * mib, 64 * mib},
		{"many files", bySync, 768 * mib, 900 * kib, 600 * mib}, // two of the largest batches, and what the workers hold
	} {
		if detectsRaces() && c.piece < c.total {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t)
			b.sh(fmt.Sprintf("mkdir s; head -c %d /dev/zero | split -a3 -b %d - s/", c.total, c.piece))
			most := b.mostUnwritten(c.command)
			if t.Logf("at most %d MiB were unwritten", most/mib); most > c.bound {
				t.Fail()
			}
		})
	}
}
