package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ringsync/internal/test/drive"
	"ringsync/internal/test/testenv"
)

// The commands that bring disk/d up to date with s.
const (
	bySync      = "$SYNC s disk/d"
	byPush      = overPipe + "s far:disk/d"
	byPull      = overPipe + "far:s disk/d"
	byRsyncMode = "ringsync rsync -aH s/ disk/d/"
)

// change is something for a run to bring to the copy.
type change struct {
	name  string
	fresh bool   // there is no copy yet
	edit  string // a script that changes s
	flags string
	// stride is how many changes of a name share a commit of the journal, where one each would take too long.
	stride int
}

const (
	noiseScript = `noise() { head -c $1 /dev/urandom > $2; }; `
	cutTree     = noiseScript + `mkdir -p s/a s/b/deep; noise 9000 s/doc; noise 1100K s/film; noise 100 s/a/tiny; noise 70K s/a/photo
		noise 5000 s/b/deep/note; noise 8192 s/b/sparse; truncate -s 1M s/b/sparse; ln s/a/photo s/b/same; ln -s doc s/link
		touch -d @1600000000 s/doc s/film s/a/* s/b/sparse s/b/deep/note`
	updates = `noise 8000 s/doc; noise 100 s/a/tiny; noise 3000 s/b/added; head -c 8192 /dev/urandom | dd of=s/film conv=notrunc status=none
		mkdir s/new; noise 4000 s/new/f`
	updatedFiles = 5
)

var (
	freshCopy  = change{name: "fresh", fresh: true}
	update     = change{name: "update", edit: updates + "; ln -sf film s/link"}
	renaming   = change{name: "rename", flags: "--delete", edit: "mv s/film s/a/film; mv s/doc s/report; mv s/b/deep s/moved; rm s/link"}
	withBackup = change{name: "backup", flags: "--delete --backup-dir $PWD/disk/kept --manifest disk/sums", edit: updates + "; rm s/b/deep/note"}
	manyFiles  = change{name: "many", stride: 60, edit: "noise 8000 s/doc; mkdir s/new; for d in s/a s/new; do head -c 1500K /dev/urandom | split -b 5K - $d/x; done"}
	watchRound = change{name: "watch", edit: updates}
)

// cutTrial is one run whose every moment is tried for a power cut.
type cutTrial struct {
	filesystem string
	change     change
	command    string
	// alone leaves the journal to the run. Otherwise it is committed before each change of a name, which shows the most
	// states, but would make up for a flush of a directory that the run left out.
	alone bool
	// mostCuts bounds the cuts during the run. Those that are tried are evenly spread.
	mostCuts int
}

// The ways in which a cut can break the promise.
const (
	brokenName = "holds neither the old nor the new entry"
	lostFile   = "has no copy under any name"
	unflushed  = "was reported done, and is not on the disk"
	notMended  = "the next sync leaves a wrong copy"
)

// recording is what a trial's run did to the drive.
type recording struct {
	before, after    treeState
	start, done, end drive.Moment
	commits          []drive.Moment // after each of the journal
}

// withDrive makes "disk" a filesystem on a simulated drive.
func (b *box) withDrive(filesystem string) *drive.Drive {
	disk := drive.New(b, filesystem)
	b.attach("disk", disk.Dir)
	return disk
}

// startIntercepted is start for a command whose calls wait for before; see testenv.StartIntercepted.
func (b *box) startIntercepted(command string, calls []uint32, before func(*running)) (run *running, stop func()) {
	run = &running{Cmd: b.command("exec " + command), t: b.T}
	run.Stdout, run.Stderr = &run.out, &run.out
	return run, testenv.StartIntercepted(b, run.Cmd, calls, func() { before(run) })
}

// faultsAfterCuts returns each way in which a power cut during or after the trial's run breaks the promise.
func (b *box) faultsAfterCuts(tr cutTrial) (faults []string) {
	disk := b.withDrive(tr.filesystem)
	rec := b.record(disk, tr)
	during := slices.DeleteFunc(slices.Compact(rec.commits), func(m drive.Moment) bool { return m <= rec.start || m >= rec.done })
	if tr.alone {
		during = disk.Changes(rec.start, rec.done)
	}
	cuts := append(evenlyFrom(during, tr.mostCuts), rec.done, rec.end)
	b.Logf("%d cuts", len(cuts))
	var last treeState
	for i, moment := range cuts {
		disk.CutAt(moment)
		left := b.leftOnDisk()
		found := rec.faultsIn(left)
		if moment >= rec.done {
			found = append(found, rec.missingFrom(left, tr)...)
		}
		if left.diff(last) != "" {
			found = append(found, b.faultsOfNextSync(i, tr)...)
		}
		for _, fault := range found {
			faults = append(faults, fmt.Sprintf("cut %d of %d: %s", i+1, len(cuts), fault))
		}
		last = left
	}
	return faults
}

func evenlyFrom[T any](all []T, most int) (chosen []T) {
	count := min(len(all), most)
	for i := range count {
		chosen = append(chosen, all[(2*i+1)*len(all)/(2*count)])
	}
	return chosen
}

// leftOnDisk leaves out the filesystem's own entries.
func (b *box) leftOnDisk() treeState {
	all := b.asRoot().treeState("disk").copyable()
	delete(all, "")
	delete(all, "lost+found")
	return all
}

func (b *box) record(disk *drive.Drive, tr cutTrial) (rec recording) {
	calls := 0
	commit := func(*running) {
		if calls++; tr.alone || calls%max(tr.change.stride, 1) != 0 {
			return
		}
		if err := disk.CommitJournal(); err != nil {
			b.Error(err)
		}
		rec.commits = append(rec.commits, disk.Now())
	}
	begin := func() {
		disk.Settle()
		rec.before, rec.start = b.leftOnDisk(), disk.Now()
		b.sh(noiseScript + tr.change.edit)
	}
	b.sh(cutTree)
	if tr.change == watchRound {
		b.sh(": > log")
		run, stop := b.startIntercepted(strings.Replace(tr.command, "$SYNC", "ringsync watch --engine="+b.engine, 1)+" >> log 2>&1", testenv.NameCalls, commit)
		w := &watching{b, run}
		w.awaitLog("synced ")
		copied := w.filesSynced()
		run.whilePaused(begin)
		await(b.T, "the round to be reported", func() bool { return w.filesSynced() >= copied+updatedFiles })
		rec.done = disk.Now()
		w.stop()
		stop()
	} else {
		if !tr.change.fresh {
			b.sh(tr.command + " " + strings.Replace(tr.change.flags, "--delete", "", 1))
		}
		begin()
		run, stop := b.startIntercepted(tr.command+" "+tr.change.flags, testenv.NameCalls, commit)
		run.exits(0)
		rec.done = disk.Now()
		stop()
	}
	testenv.Check(b, disk.CommitJournal())
	rec.after, rec.end = b.leftOnDisk(), disk.Now()
	b.expectEqual(b.treeState("disk/d").contents(), b.treeState("s").contents())
	return rec
}

func (w *watching) filesSynced() (files int) {
	for _, match := range regexp.MustCompile(`synced (\d+) files`).FindAllStringSubmatch(w.log().text, -1) {
		n, _ := strconv.Atoi(match[1])
		files += n
	}
	return files
}

func isUnderTemporary(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), isTemporary)
}

// faultsIn judges what a cut at any moment has left.
func (rec recording) faultsIn(left treeState) (faults []string) {
	held, wanted := map[string]bool{}, map[string]bool{}
	for path, e := range left {
		if isUnderTemporary(path) {
			continue
		}
		held[e.content] = true
		if e.content != rec.before[path].content && e.content != rec.after[path].content {
			faults = append(faults, fmt.Sprintf("%q %s: %s", path, brokenName, e.content))
		}
	}
	for _, e := range rec.after {
		wanted[e.content] = true
	}
	for path, e := range rec.before {
		if left[path].content == "" && rec.after[path].content != "" {
			faults = append(faults, fmt.Sprintf("%q %s: it is gone", path, brokenName))
		}
		if wanted[e.content] && !held[e.content] {
			faults = append(faults, fmt.Sprintf("%q %s", path, lostFile))
		}
	}
	return faults
}

// missingFrom judges what a cut after the run's success has left.
func (rec recording) missingFrom(left treeState, tr cutTrial) []string {
	want := rec.after
	if tr.change == watchRound { // a later round may yet set the time of a directory
		left, want = left.contents(), want.contents()
	}
	if diff := left.diff(want); diff != "" {
		return []string{"this " + unflushed + ": " + diff}
	}
	return nil
}

// faultsOfNextSync gives the run a state directory of its own, since the box's is from after the cut.
func (b *box) faultsOfNextSync(cut int, tr cutTrial) []string {
	flags := "--delete"
	if tr.command == byRsyncMode && tr.change.fresh { // which does not mark a root as unfinished, so a sync would keep it closed
		flags += " --adopt-dst"
	}
	if code, out := b.attempt(fmt.Sprintf("XDG_STATE_HOME=$PWD/state%d %s %s", cut, bySync, flags)); code != 0 {
		return []string{fmt.Sprintf("%s, with exit code %d: %s", notMended, code, out.text)}
	}
	if diff := b.treeState("disk/d").copyable().diff(b.treeState("s").copyable()); diff != "" {
		return []string{notMended + ": " + diff}
	}
	return nil
}

func (b *box) expectToSurviveCuts(tr cutTrial) {
	b.Helper()
	if faults := b.faultsAfterCuts(tr); len(faults) > 0 {
		b.Fatalf("%d faults after %s:\n%s", len(faults), tr.command, strings.Join(faults[:min(len(faults), 8)], "\n"))
	}
}

// expectCutsToFindFaults shows that the trials can fail. The kernel is free to write a file at once, and then a
// trial finds nothing. So it goes on until it has seen each kind of fault.
func expectCutsToFindFaults(t *testing.T, filesystem string, c change, kinds ...string) {
	await(t, fmt.Sprintf("these faults: %q", kinds), func() bool {
		passed := t.Run(c.name, func(t *testing.T) {
			faults := strings.Join(newBox(t).faultsAfterCuts(cutTrial{filesystem: filesystem, change: c, command: bySync + " --no-fsync", mostCuts: 3}), "\n")
			kinds = slices.DeleteFunc(kinds, func(kind string) bool { return strings.Contains(faults, kind) })
		})
		return len(kinds) == 0 || !passed
	})
}

// These are samples of the sweep in power_cut_sweep_test.go.
func TestDriveCutDuringASync(t *testing.T) {
	for _, tr := range []cutTrial{
		{"ext4", freshCopy, bySync, false, 5},
		{"xfs", renaming, bySync, false, 5},
		{"btrfs", update, byPush, true, 5},
	} {
		t.Run(tr.filesystem, func(t *testing.T) { parallelBox(t).expectToSurviveCuts(tr) })
	}
}

func TestDriveCutFindsFaultsWithoutFlushes(t *testing.T) {
	drive.New(t, "ext4") // which skips the test where the trials would skip
	expectCutsToFindFaults(t, "ext4", freshCopy, brokenName, unflushed)
}
