package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

// newDirectories makes a source whose directories are staged as a whole.
const newDirectories = `for d in s/a s/a/in s/b; do mkdir -p $d; for i in 1 2 3 4 5; do head -c 40000 /dev/urandom > $d/$i; done; done; chmod 555 s/a/in`

// outsideStaging drops all that lies below a temporary name.
func (s treeState) outsideStaging() treeState {
	kept := treeState{}
	for path, e := range s {
		if !strings.Contains(path, ".ringsync-") {
			kept[path] = e
		}
	}
	return kept
}

func (b *box) awaitStagedFile(dir string) (staged string) {
	await(b.T, "a file in a staged directory", func() bool {
		found, _ := filepath.Glob(b.path(dir + "/.ringsync-*-dir.tmp/[0-9]"))
		if len(found) > 0 {
			staged = filepath.Dir(found[0])
		}
		return staged != ""
	})
	return staged
}

func TestStagedDirectoryIsClosedAndGoesAfterAKill(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories)
	run := b.start("$SYNC --bwlimit 100 --reflink=never s d")
	info, err := os.Stat(b.awaitStagedFile("d"))
	testenv.Check(b, err)
	run.kill()
	run.exits(-1)
	if info.Mode().Perm() != 0o700 {
		b.Errorf("the staged directory has mode %v", info.Mode())
	}
	b.expectOldOrNew(b.treeState("d").outsideStaging(), nil, b.treeState("s"))
	b.untouched("d", func() { b.sh("$SYNC -n s d") })
	b.sh("$SYNC s d").lacks("warning")
	b.expectCopy("s", "d")
}

func TestSignalPublishesTheFinishedFilesOfAStagedDirectory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories)
	run := b.start("$SYNC -j1 --bwlimit 100 --reflink=never s d")
	await(t, "a second file", func() bool { return strings.Count(b.sh("find d -type f 2>/dev/null || true").text, "\n") >= 2 })
	testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
	run.exits(143)
	b.sh("find d").lacks("ringsync").has(`^d/[ab]/\d$`)
	b.expectOldOrNew(b.treeState("d"), nil, b.treeState("s"))
}

func TestStagedDirectoryOfALiveRunIsLeftAlone(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories + "; mkdir other; : > other/f")
	run := b.start("$SYNC --bwlimit 200 --reflink=never s d")
	b.awaitStagedFile("d")
	run.whilePaused(func() { b.sh("$SYNC --no-lock other d") })
	run.exits(0)
	b.sh("ringsync verify s d")
}

func TestStagedDirectoryWhoseNameIsTakenMeanwhile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories + "; rm -r s/b; : > s/anchor; cp -a s d; mv d/a d/before")
	run := b.start("$SYNC -j1 --delete --bwlimit 200 --reflink=never s d")
	b.awaitStagedFile("d")
	run.whilePaused(func() { b.sh("mkdir d/a; echo theirs > d/a/1") })
	run.exits(1).has("d/a: the name was taken")
	b.sh("cat d/a/1; find d").has("^theirs$", "^d/before/in/5$").lacks("ringsync")
}

func TestStagingIsBounded(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a; for i in 1 2 3 4; do echo $i > s/a/$i; done; head -c 5M /dev/urandom > s/a/large")
	run := b.start("$SYNC -j1 --bwlimit 100 --reflink=never s d")
	await(t, "the directory's name, while its large file is being copied", func() bool { _, err := os.Stat(b.path("d/a")); return err == nil })
	run.kill()
	run.exits(-1)
	b.sh("find d ! -name '*.partial'").lacks("ringsync|large") // which a run over a connection keeps
}

// The destination runs out of inodes at each point in turn. A real path shows a whole file or none.
func TestStagedDirectoriesOnAFullDisk(t *testing.T) {
	t.Parallel()
	b := newBox(t).asSelf()
	b.sh(newDirectories + "; mkdir disk")
	testenv.Mount(t, b.path("disk"), "-t", "tmpfs", "-o", "nr_inodes=100", "tmpfs")
	source := b.treeState("s")
	for inodes := 3; inodes < 20; inodes += 2 {
		b.sh(fmt.Sprintf("rm -rf disk/d; mount -o remount,nr_inodes=%d disk", inodes))
		b.exits(1, "$SYNC s disk/d").has("no space")
		b.expectOldOrNew(b.treeState("disk/d"), nil, source)
		b.sh("mount -o remount,nr_inodes=100 disk; $SYNC s disk/d")
		b.expectCopy("s", "disk/d")
	}
}

func TestNoDirectoryIsStagedOnFUSE(t *testing.T) {
	t.Parallel()
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(t)
	b.sh(newDirectories)
	var staged atomic.Bool
	fuse.Set(func(op faultfs.Op) faultfs.Fault {
		staged.CompareAndSwap(false, strings.HasSuffix(op.Entry, "-dir.tmp"))
		return faultfs.Fault{}
	})
	b.sh("$SYNC s " + fuse.Dir + "/d; chmod -R u+w " + fuse.Backing).has("synced 15 files")
	if staged.Load() {
		t.Error("a directory was staged")
	}
}

const stagedName = ".ringsync-0123456789abcdef-1-dir.tmp"

func TestSourceInsideALeftoverIsKept(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p d/" + stagedName + "/sub; echo only > d/" + stagedName + "/sub/g")
	b.sh("ringsync rsync -a d/" + stagedName + "/sub d/")
	b.sh("cat d/" + stagedName + "/sub/g d/sub/g").has("only\nonly")
}

func TestCopyOfALeftoverIsAnOrdinaryExtra(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/" + stagedName + "; echo 1 | tee s/k > s/" + stagedName + "/f; touch -d 2020-01-01 s/" + stagedName)
	b.sh("$SYNC s d; rm -r s/" + stagedName + "; touch -d 2021-01-01 s; $SYNC s d; cat d/" + stagedName + "/f")
	b.sh("$SYNC --delete --backup-dir ../old s d; cat old/" + stagedName + "/f")
	b.expectCopy("s", "d")
}
