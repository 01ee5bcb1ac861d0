package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

const (
	snapshotName = `\d{4}-\d\d-\d\dT\d{6}Z`
	snapFar      = `ringsync snapshot -e pipe-rsh --remote-path 'exec ringsync' `
	smallSource  = "mkdir -p s/ro; echo a > s/a; echo b > s/ro/b; chmod 400 s/ro/b; chmod 500 s/ro; "
)

// snapshotsIn returns the paths of the dated names in a directory, from the oldest on.
func (b *box) snapshotsIn(dir string, want int) []string {
	b.Helper()
	paths, err := filepath.Glob(b.path(dir) + "/2*")
	if err != nil || len(paths) != want {
		b.Fatalf("want %d snapshots, and found %v: %v", want, paths, err)
	}
	return paths
}

func TestSnapshotCommandLinksAndPrunes(t *testing.T) {
	for name, command := range map[string]string{"here": "ringsync snapshot s d ", "push": snapFar + "s far:d ", "pull": snapFar + "far:s d "} {
		t.Run(name, func(t *testing.T) {
			b := parallelBox(t)
			b.sh(smallSource + "mkdir outside; echo kept > outside/f; ln -s ../../outside s/out")
			b.sh(command + "-n; test ! -e d").has("^would make ")
			b.sh(command).has("^made (far:)?d/"+snapshotName+"$", "^synced 2 files").lacks("warning")
			b.sh("echo changed > s/a; " + command).has("^synced 1 files.* linked=1")
			made := b.snapshotsIn("d", 2)
			b.expectCopy("s", made[1])
			b.sh("cat "+made[0]+"/a; readlink d/latest").has("^a$", "^"+filepath.Base(made[1])+"$")

			b.sh("mkdir d/2001-01-01T000000Z d/2001-01-02T000000Z.removing")
			before := b.treeState("d")
			b.sh(command+"-n --keep-last 2").has("^would remove "+filepath.Base(made[0])+"$", "^keep "+filepath.Base(made[1])+": last$").lacks("2001|ro/b")
			b.expectEqual(b.treeState("d"), before)

			b.sh(command+"--json --keep-last 1").count(`"action":"remove"`, 2).has(`"reasons":\["latest","last"\]`, `"command":"snapshot"`)
			b.expectCopy("s", b.snapshotsIn("d", 3)[2])
			b.sh("cat outside/f; ls d/.ringsync-snapshots").has("^kept$").count(snapshotName, 2)
			b.sh("ringsync snapshot --list d").count("\n", 1).has("clean, latest$")
			b.exits(2, command+"--include '*/' --exclude '*'").has("has no files")
		})
	}
}

func TestSnapshotCommandKeepsAFailedOne(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "ringsync snapshot s d; ringsync snapshot s d; echo new > s/new; chmod 0 s/a")
	clean := b.snapshotsIn("d", 2)[1]
	b.exits(1, "ringsync snapshot --keep-last 1 s d").has(snapshotName+`\.failed lacks`).count("^removed", 1)
	b.sh("cat d/*.failed/new; readlink d/latest").has("^new$", filepath.Base(clean)+"$")
	b.sh("chmod 644 s/a; ringsync snapshot --keep-last 2 s d").has("^synced 0 files.* linked=3")
	if left := b.snapshotsIn("d", 2); !strings.HasSuffix(left[0], ".failed") {
		t.Fatal(left)
	}
}

func TestSnapshotCommandRefusals(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "mkdir -p bare/mnt other mine; echo x > other/x; ln -s elsewhere mine/latest; : > none; ringsync snapshot s d")
	before := b.treeState(".")
	for args, message := range map[string]string{
		"bare d":                "has no files",
		"--files-from none s n": "has no files",
		"other d":               "holds snapshots of .*/s, .*--new-source",
		"s s/n":                 "pass --exclude /n$",
		"s/a n":                 "needs a directory",
		"s mine":                "mine/latest was not made by",
		"s no/n":                "--mkpath",
		"--keep-last 0 s d":     "every --keep flag is 0",
		"--keep-daily -1 s d":   "expected a whole number",
		"--inplace s d":         "unknown flag",
		"--list other":          "no directory of snapshots",
	} {
		b.exits(2, "ringsync snapshot "+args).has(message)
	}
	b.exits(2, "flock d ringsync snapshot s d").has("another run")
	b.expectEqual(b.treeState("."), before)
	b.exits(2, "DENY='EPERM linkat' ringsync snapshot s n").has("cannot hold hard links")
	b.sh("test ! -e n; ringsync snapshot --new-source other d; ringsync snapshot other d")
}

func TestSnapshotCommandIsConfined(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "mkdir jail outside jail/trap; ln -s ../outside jail/out; ln -s ../../outside jail/trap/.ringsync-snapshots")
	serve := func(flags string) string {
		return `ringsync snapshot -e pipe-rsh --remote-path 'exec ringsync serve ` + flags + ` #' s far:`
	}
	b.exits(2, serve("--root jail")+"../outside").has("leads outside")
	b.exits(2, serve("--root jail")+"out/d").has("leads outside")
	b.exits(2, serve("--root jail")+"trap").has("trap/.ringsync-snapshots")
	b.exits(2, serve("--root jail --read-only")+"d").has("may only read")
	b.sh("rmdir outside; test ! -e jail/d; " + serve("--root jail") + "d; " + serve("--root jail") + "d --keep-last 1")
	b.expectCopy("s", b.snapshotsIn("jail/d", 1)[0])
}

// startSlowSnapshot returns once the run is copying a file that takes it minutes.
func (b *box) startSlowSnapshot(dir string) *running {
	b.sh("head -c 3000000 /dev/urandom > s/slow")
	run := b.start("ringsync snapshot --engine rw --reflink never --bwlimit 10 s " + dir)
	run.awaitCopying()
	return run
}

func TestSnapshotCommandContinuesAfterAKill(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "ringsync snapshot s d")
	first := b.snapshotsIn("d", 1)[0]
	before := b.treeState(first).contents()
	run := b.startSlowSnapshot("d")
	run.kill()
	_ = run.Wait()
	run.awaitNoProcess()
	b.sh("ringsync snapshot --list d").has("unfinished$", "clean, latest$")

	// Whatever the run had got to, it now has each kind of leftover.
	b.sh(`cd d/*.unfinished; ln -f ` + first + `/a a; echo gone | tee deleted excluded ../../s/excluded
		echo done > ../../s/done; cp -p ../../s/done .; echo good > ../../s/torn; echo torn > torn; touch -r ../../s/torn torn
		cd ../..; chmod 600 s/a; rm s/slow`)
	b.sh("ringsync snapshot -v --exclude excluded s d").lacks("^copy done$")
	second := b.snapshotsIn("d", 2)[1]
	b.sh("rm s/excluded; touch -r " + second + " s")
	b.expectCopy("s", second)
	b.expectEqual(b.treeState(first).contents(), before)
	b.sh("stat -c %a " + first + "/a").has("^644$")
}

func TestSnapshotCommandStartsAfreshWithAList(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource)
	run := b.startSlowSnapshot("d")
	testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
	run.exits(143).has(`\.unfinished is left for the next run`)
	b.sh("cat d/.ringsync-snapshots/2*; test ! -L d/latest").has(`"sound":true`)
	b.sh("cd d/*.unfinished; touch stale; cd ../..; echo a | ringsync snapshot --files-from - s d")
	b.sh("ls -A " + b.snapshotsIn("d", 1)[0]).has(`\Aa\n\z`)
}

func TestSnapshotCommandSurvivesPowerCuts(t *testing.T) {
	b := parallelBox(t)
	disk := testenv.NewDisk(b, "ext4")
	b.attach("disk", disk.Dir)
	b.sh(smallSource + "ringsync snapshot s disk/d")
	disk.CutPower(false)
	disk.Remount()
	b.expectCopy("s", "disk/d/latest/.")

	run := b.startSlowSnapshot("disk/d")
	disk.CutPower(true)
	run.kill()
	_ = run.Wait()
	run.awaitNoProcess()
	disk.Remount()
	b.sh("ringsync snapshot --list disk/d").count("clean", 1).has(`clean, latest\n.* unfinished$`)

	b.sh("ringsync snapshot --keep-last 1 s disk/d")
	disk.CutPower(false)
	disk.Remount()
	b.snapshotsIn("disk/d", 1)
	b.expectCopy("s", "disk/d/latest/.")
}

func TestSnapshotCommandMarksWhatItRemoves(t *testing.T) {
	b := parallelBox(t)
	root := b.asRoot()
	b.sh(smallSource + "ringsync snapshot s d")
	first := b.snapshotsIn("d", 1)[0]
	root.sh("mkdir " + first + "/roots; touch " + first + "/roots/f")
	b.exits(1, "ringsync snapshot --keep-last 1 s d").has(`d/` + snapshotName + `\.removing/roots`).lacks("^removed")
	b.sh("ringsync snapshot --list d").has("removing$", "clean, latest$")

	second := b.snapshotsIn("d", 2)[1]
	testenv.Mount(t, second+"/ro", "-t", "tmpfs", "tmpfs")
	root.exits(1, "touch "+second+"/ro/f; ringsync snapshot --keep-last 1 s d").has("something is mounted", `^removed .*\.removing$`)
	root.sh("ls " + second + "/ro/f " + second + "/a")
}

func commandOfUnit(t *testing.T, name string) string {
	unit, err := os.ReadFile("../../../packaging/systemd/" + name)
	testenv.Check(t, err)
	command := regexp.MustCompile(`ExecStart=/usr/bin/(.*)`).FindStringSubmatch(string(unit))[1]
	return strings.NewReplacer("${", `"${`, "}", `}"`).Replace(command) // systemd makes one word of a variable in braces
}

func TestSnapshotCommandOfTheServiceRuns(t *testing.T) {
	b := parallelBox(t)
	b.env = []string{"SRC=s", "DIR=my snapshots", "FLAGS=--keep-daily 7 -q"}
	b.sh(smallSource + commandOfUnit(t, "ringsync-snapshot@.service"))
	b.expectCopy("s", b.snapshotsIn("my snapshots", 1)[0])
}
