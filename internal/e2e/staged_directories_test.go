package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/faultfs"
	"ringsync/internal/testenv"
)

// newDirectories makes a source whose directories are staged as a whole.
const newDirectories = `for d in s/a s/a/in s/b; do mkdir -p $d; for i in 1 2 3 4 5; do head -c 40000 /dev/urandom > $d/$i; done; done; chmod 555 s/a/in`

// outsideStaging drops all that lies below a temporary name.
func (s snapshot) outsideStaging() snapshot {
	kept := snapshot{}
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
	inEveryEngine(t, func(b *box) {
		b.sh(newDirectories)
		run := b.start("$SYNC --bwlimit 100 --reflink=never s d")
		info, err := os.Stat(b.awaitStagedFile("d"))
		testenv.Check(b, err)
		testenv.Check(b, run.Process.Kill())
		run.exits(-1)
		if info.Mode().Perm() != 0o700 {
			b.Errorf("the staged directory has mode %v", info.Mode())
		}
		b.expectOldOrNew(b.snapshot("d").outsideStaging(), nil, b.snapshot("s"))
		b.untouched("d", func() { b.sh("$SYNC -n s d") })
		b.sh("$SYNC s d").lacks("warning")
		b.expectCopy("s", "d")
	})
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
	b.expectOldOrNew(b.snapshot("d"), nil, b.snapshot("s"))
}

func TestStagedDirectoryOfALiveRunIsLeftAlone(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories + "; mkdir other; : > other/f")
	run := b.start("$SYNC --bwlimit 500 --reflink=never s d")
	b.awaitStagedFile("d")
	b.sh("$SYNC --no-lock other d")
	run.exits(0)
	b.sh("ringsync verify s d")
}

func TestStagedDirectoryWhoseNameIsTakenMeanwhile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(newDirectories + "; rm -r s/b; : > s/anchor; cp -a s d; mv d/a d/before")
	run := b.start("$SYNC -j1 --delete --bwlimit 200 --reflink=never s d")
	b.awaitStagedFile("d")
	b.sh("mkdir d/a; echo theirs > d/a/1")
	run.exits(1).has("d/a: the name was taken")
	b.sh("cat d/a/1; find d").has("^theirs$", "^d/before/in/5$").lacks("ringsync")
}

func TestStagingIsBounded(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a; for i in 1 2 3 4; do echo $i > s/a/$i; done; head -c 5M /dev/urandom > s/a/large")
	run := b.start("$SYNC -j1 --bwlimit 100 --reflink=never s d")
	await(t, "the directory's name, while its large file is being copied", func() bool { _, err := os.Stat(b.path("d/a")); return err == nil })
	testenv.Check(t, run.Process.Kill())
	run.exits(-1)
	b.sh("find d").lacks("ringsync|large")
}

// Each request to the destination fails in turn. Whatever happens, a real path shows a whole file or none.
func TestEveryOperationOnAStagedDirectoryFailsInTurn(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(t)
	b.sh("mkdir -p s/a/in; for i in 1 2 3; do echo $i | tee s/a/$i > s/a/in/$i; done")
	source, staged := b.snapshot("s"), false
	for n := 0; ; n += 1 + n%2 {
		testenv.Check(t, os.RemoveAll(fuse.Backing+"/d"))
		struck := ""
		fail := failNth(n, faultfs.Fault{Errno: syscall.EIO}, &struck)
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			staged = staged || strings.HasSuffix(op.Entry, "-dir.tmp")
			return fail(op)
		})
		code, out := b.syncHere("-j1", b.path("s"), fuse.Dir+"/d")
		fuse.Set(nil)
		b.checkAftermath(struck+"\n"+out, func() {
			if _, err := os.Stat(fuse.Backing + "/d"); !errors.Is(err, fs.ErrNotExist) {
				b.expectOldOrNew(b.snapshot(fuse.Backing+"/d").outsideStaging(), nil, source)
			}
			if code == 0 {
				b.expectEqual(b.snapshot(fuse.Backing+"/d").outsideStaging().contents(), source.contents())
			}
			if code, out := b.syncHere(b.path("s"), fuse.Dir+"/d"); code != 0 {
				b.Fatalf("the next run failed too:\n%s", out)
			}
			b.expectEqual(b.snapshot(fuse.Backing+"/d").outsideStaging().copyable(), source.copyable())
		})
		if struck == "" {
			break
		}
	}
	if !staged {
		t.Error("no directory was staged")
	}
}

func TestFsyncFlushesAStagedDirectoryBeforeItTakesItsName(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(t)
	b.sh("mkdir -p s/a; for i in 1 2 3 4; do echo $i > s/a/$i; done")
	flushes, flushesAtRename := 0, -1
	fuse.Set(func(op faultfs.Op) faultfs.Fault {
		if op.Name == "fsync" {
			flushes++
		} else if op.Name == "rename" && op.Entry == "a" {
			flushesAtRename = flushes
		}
		return faultfs.Fault{}
	})
	b.sh("$SYNC --verify s " + fuse.Dir + "/d").has("verified=4")
	if fuse.Set(nil); flushesAtRename < 4 {
		t.Errorf("%d files were flushed before the rename", flushesAtRename)
	}
}
