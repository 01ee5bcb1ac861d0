package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// rot changes a file's first byte, and keeps its size and time.
const rotScript = `rot() { t=$(stat -c %y $1); m=$(stat -c %a $1); chmod u+w $1; printf X | dd of=$1 conv=notrunc status=none; chmod $m $1; touch -d "$t" $1; }; `

// forEachDir runs a test with DIR here and far. The command lacks its operands.
func forEachDir(t *testing.T, test func(b *box, snapshot, dir string)) {
	t.Run("here", func(t *testing.T) { test(parallelBox(t), "ringsync snapshot ", "d") })
	t.Run("far", func(t *testing.T) { test(parallelBox(t), snapFar, "far:d") })
}

func (b *box) snapshotNames(want int) (names []string) {
	b.Helper()
	for _, path := range b.snapshotsIn("d", want) {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestSnapshotCheckNamesEachFault(t *testing.T) {
	forEachDir(t, func(b *box, snapshot, dir string) {
		b.sh(smallSource + `echo photo > s/old; ln -s a s/link; ringsync snapshot s d; mv s/old s/new; ringsync snapshot s d; ringsync snapshot s d`)
		n := b.snapshotNames(3)
		b.sh(snapshot+"--list "+dir).count("3 files .* never checked", 3).has(`10 B +\+10 B`, `10 B +\+0 B .* clean, latest$`)
		b.sh(snapshot + "--check " + dir).has(`\Achecked 3 snapshots 3 files 10 bytes`)
		b.sh(snapshot+"--list --json "+dir).count(`"checked":"2`, 3).count(`"added_bytes":10`, 1)

		b.sh(rotScript + "cd d/" + n[0] + "; rot old; rm a; mkdir -p mine/deep; ln -sf b link")
		b.sh(snapshot + "--check " + dir + "/latest/ro").has("^checked 1 snapshots 1 files")
		b.exits(1, snapshot+"--check "+dir+"/"+n[0]+"/old").has("^damaged old in "+n[0]+"$", "^damaged new in "+n[1]+", "+n[2]+"$").lacks("missing")
		b.sh(snapshot+"--list "+dir).count("damaged", 3)
		b.exits(1, snapshot+"--check "+dir+"/"+n[0]+"/a").has("^missing a in")
		b.exits(2, snapshot+"--check "+dir+"/latest/typo").has("no such file")

		b.sh("ringsync snapshot s d; cmp s/new d/latest/new; ringsync snapshot s d").has("^synced 1 files", "^synced 0 files")
		b.exits(1, snapshot+"--check "+dir).has("^missing a in "+n[0]+"$", "^added mine in", "^damaged link in", "damaged=3 missing=1 added=1").lacks("deep")
		b.exits(1, snapshot+"--check --json "+dir).has(`"finding":"damaged","path":"new","snapshots":\["`+n[1]+`","`+n[2]+`"\]`, `"command":"snapshot --check"`)
		b.sh(snapshot + "--check " + dir + "/latest")
	})
}

func TestSnapshotRepair(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		b.sh(smallSource + `cd s; mkdir sub; for f in gone twin moved sub/x; do echo $f > $f; done; cp twin twin2; ln -s a link; ln -s sub/x only
			truncate -s 5M holes; echo end >> holes; cd ..; ` + command + "; rm s/only; " + command + "; ln -s sub/x s/only")
		made := b.snapshotsIn("d", 2)
		before := []treeState{b.treeState(made[0]).copyable(), b.treeState(made[1]).copyable()}
		b.sh(rotScript + `cp s/gone spare; rm s/gone s/twin s/twin2; mv s/moved s/sub/elsewhere; cd ` + made[0] + `
			for f in ro/b gone twin moved holes; do rot $f; done; t=$(stat -c %y .); rm -r a link only sub; touch -d "$t" .`)
		b.exits(1, command+"--repair").has("^mended ro/b in .*, ", "^mended twin ", "^mended moved ", "^mended sub/x ", "^mended only ", "^damaged gone in .*: not mended: neither").
			count("not mended", 1)
		b.sh("cat d/latest/gone; test d/latest/ro/b -ef " + made[0] + "/ro/b; test $(stat -c %b d/latest/holes) -lt 1000").has("^Xone$")
		b.sh("cp spare s/gone; " + command + "--repair --json").has(`"path":"gone".*"mended":true`)
		b.sh("ringsync snapshot --check d; ringsync snapshot --list d").lacks("damaged")
		b.expectEqual(b.treeState(made[1]).copyable(), before[1])
		b.sh("cd " + made[0] + "; test $(readlink only) = sub/x; test $(readlink link) = a; cmp a ../latest/a; test $(stat -c %a sub) = $(stat -c %a ../latest/sub)")
	})
}

func TestSnapshotIndexThatIsLost(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "for i in 1 2 3; do ringsync snapshot s d; done")
	n := b.snapshotNames(3)
	b.sh(rotScript + "rot d/latest/a; cd d/.ringsync-snapshots; rm " + n[0] + ".index; truncate -s 20 " + n[1] + ".index")
	b.sh("ringsync snapshot --list d").count("index lost", 2)
	b.exits(1, "ringsync snapshot --check d").has("^index-missing in "+n[0], "^index-damaged in "+n[1], "^damaged a in "+strings.Join(n, ", "))
	b.sh("ringsync snapshot --repair s d").count("^recorded", 2).has("^mended a in " + strings.Join(n, ", "))
	b.sh("ringsync snapshot --check d; cmp s/a d/" + n[0] + "/a")
}

func TestSnapshotVersions(t *testing.T) {
	forEachDir(t, func(b *box, snapshot, dir string) {
		b.sh(smallSource + `for v in one one second one; do echo $v > s/f; ringsync snapshot s d; done; rm s/f; ringsync snapshot s d`)
		n := b.snapshotNames(5)
		b.sh(snapshot+"--versions f "+dir).count("\n", 2).has(" 4  "+dir+"/"+n[3]+"/f$", " 7  "+dir+"/"+n[2]+"/f$")
		b.sh(rotScript + "rot d/" + n[2] + "/f; ! ringsync snapshot --check d")
		b.sh(snapshot+"--json --versions $(pwd -P)/s/f "+dir).has(`"first":"`+n[0], `"size":7,"damaged":true`)
		b.exits(1, snapshot+"--versions typo "+dir).has("no snapshot has")
		b.exits(1, snapshot+"--versions ro "+dir).has("is a directory")
		b.exits(2, snapshot+"--versions ../../s/a "+dir).has("not in the source")
	})
}

func TestSnapshotPrune(t *testing.T) {
	forEachDir(t, func(b *box, snapshot, dir string) {
		b.sh(smallSource + "mkdir -p s/$(printf 'd/%.0s' $(seq 300)); for i in 1 2 3; do ringsync snapshot s d; done; test $(stat -c %a d) = 700")
		b.exits(2, snapshot+"--prune "+dir).has("needs a --keep flag")
		b.exits(2, snapshot+"--prune --keep-within 2w "+dir).has("such as 30d")
		b.exits(2, snapshot+"--prune --keep-last 1 --check "+dir).has("does not apply")
		b.sh(snapshot + "--prune --keep-within 1h " + dir).has("^pruned 0 snapshots")
		b.sh(snapshot+"--prune -n --keep-last 1 "+dir).count("^would remove", 2).has("^keep .*: latest, last$")
		last := b.snapshotsIn("d", 3)[2]
		b.sh("ulimit -n 100; "+snapshot+"--prune --json --keep-last 1 "+dir).count(`"action":"remove"`, 2).has(`"removed":2,"kept":1`)
		b.expectCopy("s", last)
		b.sh("ls d d/.ringsync-snapshots").count(snapshotName, 3)
	})
}

func TestSnapshotUpkeepIsConfined(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "mkdir jail; for d in jail/d jail/d outside; do ringsync snapshot s $d; done; ln -s ../outside jail/out")
	serve := func(flags string) string {
		return `ringsync snapshot -e pipe-rsh --remote-path 'exec ringsync serve --root jail ` + flags + ` #' `
	}
	before := b.treeState(".").contents()
	for _, mode := range []string{"--list", "--versions a", "--check", "--repair s", "--prune --keep-last 1"} {
		b.exits(2, serve("")+mode+" far:out").has("leads outside")
		if strings.HasPrefix(mode, "--repair") || strings.HasPrefix(mode, "--prune") {
			b.exits(2, serve("--read-only")+mode+" far:d").has("may only read")
		} else {
			b.sh(serve("--read-only") + mode + " far:d")
		}
	}
	b.expectEqual(b.treeState(".").contents(), before)
	b.sh(rotScript + "rot jail/d/latest/a; " + serve("") + "--repair s far:d; " + serve("") + "--check far:d/latest/a; " + serve("") + "--prune --keep-last 1 far:d")
}

func TestSnapshotCheckLetsASnapshotBeMade(t *testing.T) {
	b := parallelBox(t)
	const asACheck = "flock -s d/.ringsync-snapshots ringsync snapshot "
	b.sh(smallSource + "ringsync snapshot s d; " + asACheck + "--keep-last 1 s d; flock d ringsync snapshot --check d")
	b.exits(2, asACheck+"--repair s d").has("another run is checking")
}

func TestSnapshotRetentionHoldsBackAfterAWipe(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		command += "-q --keep-last 1 "
		b.sh(smallSource + "seq 30 | split -l 1 - s/x; " + command + "; rm s/xaa; " + command).lacks("held")
		full := b.snapshotNames(1)[0]
		b.sh("rm s/x*; "+command+"-n; for i in 1 2 3 4; do "+command+"; done; ringsync snapshot --prune --keep-last 1 d").
			count(full+" is held back .* from 31 files to 2; .*--release", 6)
		b.snapshotsIn("d", 2)
		b.sh(command + "--release; " + command).lacks("held")
		b.snapshotsIn("d", 1)
	})
}

func TestSnapshotRetentionHoldsBackForADisk(t *testing.T) {
	b := parallelBox(t).asRoot()
	disk := testenv.NewDisk(b, "ext4")
	const command = "ringsync snapshot --keep-last 1 s d"
	mount := "mount --bind " + disk.Dir + " s/disk; trap 'umount s/disk' EXIT; "
	b.sh(smallSource + "mkdir s/disk; " + mount + "echo photo > s/disk/f; " + command)
	full := b.snapshotNames(1)[0]
	for range 4 {
		b.exits(1, command).has(full + " is held back .* the disk at disk ")
	}
	b.sh("cat d/" + full + "/disk/f")
	b.snapshotsIn("d", 2)
	b.sh(mount + command).lacks("held")
	b.snapshotsIn("d", 1)
}

func TestSnapshotRetentionGoesOnAndKeepsLastCopies(t *testing.T) {
	b := parallelBox(t)
	const command = "ringsync snapshot --keep-last 1 s d"
	b.sh(smallSource + command + "; echo late > s/late; chmod 0 s/a")
	for range 3 {
		b.exits(1, command)
	}
	b.sh("cat d/*.failed/a; ringsync snapshot --list d").has("^a$", "failed, 1 stale$")
	holder := b.snapshotNames(2)[1]

	// A copy that was found damaged is not carried on, so the next snapshot lacks the file.
	b.sh(rotScript + "rot d/" + holder + "/late; ! ringsync snapshot --check d; chmod 0 s/late")
	b.exits(1, command)
	b.exits(1, command+" -v").has("^keep " + holder + ": last-copy$")
	b.sh("ringsync snapshot --prune --keep-last 1 d; test -e d/" + holder + "/late; chmod 600 s/a s/late; " + command)
	b.snapshotsIn("d", 1)
}

func TestSnapshotSourceHasAUser(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + `printf '#!/bin/sh\n[ $1 = -l ] && shift 2; exec sh -c "$2"\n' > rsh; chmod +x rsh; mkdir -m 755 d`)
	const pull = "ringsync snapshot -e ./rsh --remote-path 'exec ringsync' "
	b.sh(pull + "far:s d; test $(stat -c %a d) = 700")
	b.exits(2, pull+"ann@far:s d").has("snapshots of far:s, and this source is ann@far:s")
	b.sh(`chmod 755 d; echo '{"format":1,"source":"far:s"}' > d/.ringsync-snapshots/series.json; ` + pull + "ann@far:s d; test $(stat -c %a d) = 755")
	b.exits(2, pull+"bob@far:s d").has("snapshots of ann@far:s")
}

func TestSnapshotPruneOnAFullDisk(t *testing.T) {
	b := parallelBox(t)
	b.attach("disk", testenv.NewDisk(b, "ext4").Dir)
	b.sh(smallSource + `seq 30 | split -l 1 - s/x; head -c 1M /dev/urandom > s/big; ringsync snapshot s disk/d; rm s/x* s/big; ringsync snapshot s disk/d
		n=$(($(stat -f -c '%a*%S' disk/))); fallocate -l $n disk/filler || :; i=0; while head -c 1K /dev/zero > disk/f$i; do i=$((i+1)); done 2> /dev/null; sync -f disk/`)
	b.sh("ringsync snapshot --prune --release --keep-last 1 disk/d").has("^pruned 1 ")
	b.expectCopy("s", b.snapshotsIn("disk/d", 1)[0])
}

func TestDriveCutDuringRepairAndPrune(t *testing.T) {
	for name, command := range map[string]string{"repair": "--repair s disk/d", "prune": "--prune --keep-last 1 disk/d"} {
		t.Run(name, func(t *testing.T) {
			b := parallelBox(t)
			disk := b.withDrive("ext4")
			b.sh(rotScript + smallSource + "ringsync snapshot s disk/d; ringsync snapshot s disk/d; rot disk/d/latest/ro/b")
			disk.Settle()
			start := disk.Now()
			run, stop := b.startIntercepted("ringsync snapshot "+command, testenv.NameCalls, func(*running) { _ = disk.CommitJournal() })
			run.exits(0)
			stop()
			done := disk.Now()
			for _, moment := range append(evenlyFrom(disk.Changes(start, done), 10), done) {
				disk.CutAt(moment)
				b.sh("for s in disk/d/2*Z; do cmp s/a $s/a; grep -qx '[bX]' $s/ro/b; done")
				if again := b.sh("ringsync snapshot " + command); moment == done {
					again.lacks("^mended|^removed")
				}
				b.sh("ringsync snapshot --repair s disk/d")
				kept, _ := filepath.Glob(b.path("disk/d/2*"))
				for _, tree := range kept {
					b.expectCopy("s", tree)
				}
			}
		})
	}
}

func TestSnapshotCheckOfTheServiceRuns(t *testing.T) {
	b := parallelBox(t)
	b.env = []string{"DIR=my snapshots"}
	b.sh(smallSource + `ringsync snapshot s "$DIR"; ` + commandOfUnit(t, "ringsync-check@.service")).has("^checked 1 snapshots")
}
