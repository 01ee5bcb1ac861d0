package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/drive"
	"ringsync/internal/test/testenv"
)

// killAtCall reports whether the command got as far as its nth flush or change of a name.
func (b *box) killAtCall(n int, command string) (killed bool) {
	run, stop := b.startIntercepted(command, slices.Concat(testenv.NameCalls, testenv.FlushCalls), func(run *running) {
		if n--; n == 0 {
			killed = syscall.Kill(-run.Process.Pid, syscall.SIGKILL) == nil
		}
	})
	_ = run.Wait()
	run.awaitNoProcess()
	stop()
	return killed
}

// expectRerunsToFlush kills an update at each call in turn, and runs it again. Even if that run finds nothing to change,
// its success must cover what the killed one did. So must it cover a run that did not flush, and with --fsync what cp wrote.
func (b *box) expectRerunsToFlush(filesystem, command string) {
	disk := b.withDrive(filesystem)
	b.sh("mkdir -p s/a; echo old > s/a/f; " + command)
	copies := map[drive.Moment]treeState{}
	rerun := func() {
		b.sh(command)
		moment := disk.Now()
		copies[moment] = b.treeState("disk/d").copyable()
		b.expectEqual(copies[moment].contents(), b.treeState("s").contents())
	}
	const edit = "head -c 5000 /dev/urandom > s/a/f; touch -d @$((1600000000 + %[1]d)) s/a/f; rm -rf s/dir; mkdir s/dir; echo %[1]d > s/dir/g; "
	for n, killed := 1, true; killed; n++ {
		b.sh(fmt.Sprintf(edit, n) + "rm -rf disk/d/dir")
		disk.Settle()
		killed = b.killAtCall(n, command)
		rerun()
	}
	b.sh(fmt.Sprintf(edit, 1000) + bySync + " --no-fsync")
	rerun()
	b.sh(fmt.Sprintf(edit, 1001) + "rm -r disk/d/*; cp -a s/. disk/d")
	command += " --fsync"
	rerun()
	if len(copies) < 5 {
		b.Fatalf("only %d runs were tried", len(copies))
	}
	for moment, want := range copies {
		disk.CutAt(moment)
		b.expectEqual(b.treeState("disk/d").copyable(), want)
	}
}

func TestDriveCutAfterAKilledRunAndItsRerun(t *testing.T) {
	newBox(t).expectRerunsToFlush("ext4", bySync)
}

// overlayOn mounts, at "top", an overlay whose upper directory is on the disk.
func (b *box) overlayOn(disk *drive.Drive) {
	b.sh("mkdir lower disk/upper disk/work")
	testenv.Mount(b, b.path("top"), "-t", "overlay", "-o", fmt.Sprintf("lowerdir=%s,upperdir=%[2]s/upper,workdir=%[2]s/work", b.path("lower"), disk.Dir), "overlay")
}

// refusal is an update in which the drive refuses the first block of one file.
type refusal struct {
	name, filesystem, command string
	otherFiles, size          int
	overlay                   bool
}

func (b *box) expectToFailSafely(r refusal) {
	b = b.asRoot()
	disk := b.withDrive(r.filesystem)
	command, copied := r.command, "disk/d"
	if r.overlay {
		b.overlayOn(disk)
		command, copied = strings.Replace(command, "disk/d", "top/d", 1), "disk/upper/d"
	}
	b.sh(fmt.Sprintf("mkdir s; echo old > s/bad; truncate -s %d s/extra; %s", r.size, command))
	old := b.treeState("s")
	b.sh(fmt.Sprintf("rm s/extra; head -c %dK /dev/urandom | split -b 8K - s/f; echo '%s' | cat - /dev/zero | head -c %d > s/bad",
		8*r.otherFiles, drive.Unwritable, r.size))

	for range 2 { // the kernel reports an error once, and then shows the lost data from its cache
		code, out := b.attempt(command + " --delete")
		if code == 0 {
			b.Fatalf("exit code 0, though the drive refused a file:\n%s", out.text)
		}
		out.has("d/bad.*(input/output error|Input/output error)")
	}
	if r.overlay {
		testenv.Check(b, syscall.Unmount(b.path("top"), 0))
	}
	testenv.Check(b, disk.CommitJournal())
	disk.CutAt(disk.Now())
	b.expectOldOrNew(b.treeState(copied), old, b.treeState("s"))
	b.sh("grep -x old " + copied + "/bad; test -s " + copied + "/extra") // by its size, the extra could be the only copy of the file that failed
}

func TestDriveThatRefusesAWrite(t *testing.T) {
	const few, many = 3, 600                // which are flushed one by one, and together
	const small, large = 20 * kib, 40 * mib // the second is written out during its copy
	for _, r := range []refusal{
		{"few", "ext4", bySync, few, small, false},
		{"many", "ext4", bySync, many, small, false},
		{"large", "ext4", bySync, few, large, false},
		{"overlay", "ext4", bySync, many, small, true},
		{"push", "xfs", byPush, few, large, false},
		{"rsync", "btrfs", byRsyncMode, few, small, false},
	} {
		t.Run(r.name, func(t *testing.T) { parallelBox(t).expectToFailSafely(r) })
	}
}

// After the first failure, the cache shows the new content in the torn file, and the disk has the old.
func TestDriveThatRefusesAWriteInPlace(t *testing.T) {
	b := newBox(t).asRoot()
	disk := b.withDrive("ext4")
	b.sh("mkdir s; head -c 2M /dev/urandom > s/f; touch -d @1 s/f; " + bySync)
	b.sh(fmt.Sprintf("echo '%s' | dd of=s/f conv=notrunc status=none", drive.Unwritable))
	for _, command := range []string{bySync + " --inplace", bySync, byPush} {
		b.exits(1, command).has("d/f.*input/output error")
	}
	b.sh("echo 'a block that the drive will take' | dd of=s/f conv=notrunc status=none; " + bySync)
	disk.CutAt(disk.Now())
	b.expectCopy("s", "disk/d")
}

func TestDriveThatRefusesTheManifest(t *testing.T) {
	b := newBox(t)
	b.withDrive("ext4")
	b.sh(fmt.Sprintf("mkdir s; echo a > 's/%s'; touch old s/old; md5sum --tag old > disk/sums; sync disk/sums", drive.Unwritable))
	b.exits(1, "$SYNC s d --hash xxh128 --manifest disk/sums").has("sums.*input/output error")
	b.sh("md5sum -c disk/sums")
}

// A file that is complete when the run stops is put on the disk, and gets its name.
func TestDriveKeepsCompleteFilesAfterAStop(t *testing.T) {
	const files = "mkdir -p s/dir; head -c 3000K /dev/urandom | split -b 100K - s/dir/f; "
	t.Run("lost link", func(t *testing.T) {
		b := newBox(t)
		disk := b.withDrive("ext4")
		b.sh(files + `printf '#!/bin/sh\nshift\ndd bs=64K iflag=count_bytes count=1200K status=none | sh -c "$*"\n' > short-rsh; chmod +x short-rsh`)
		for runs := 1; ; runs++ {
			code, out := b.attempt("ringsync sync --retries 0 --rsh=./short-rsh --remote-path='exec ringsync' s far:disk/d")
			if code == 0 && runs > 1 {
				break
			}
			if code == 0 || runs == 30 { // each brings at least one file
				t.Fatalf("run %d, exit code %d:\n%s", runs, code, out.text)
			}
		}
		disk.CutAt(disk.Now())
		b.expectCopy("s", "disk/d")
	})
	t.Run("signal", func(t *testing.T) {
		b := newBox(t)
		b.dir = testenv.NewDisk(t, "tmpfs").Dir // which numbers inodes in order
		disk := b.withDrive("ext4")
		// One worker takes the files in that order, and the limit keeps the last one from ending.
		b.sh(files + "head -c 60M /dev/zero > s/dir/last")
		awaitLast := b.whenOpened("s/dir/last")
		run := b.start("ringsync sync --engine=rw -j1 --bwlimit 20M s disk/d")
		awaitLast()
		testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
		_ = run.Wait()
		disk.CutAt(disk.Now())
		b.sh("diff -r -x last -x 'fb?' s disk/d") // those just before it may not have been complete
	})
}
