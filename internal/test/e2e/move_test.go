package e2e

import (
	"os"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

const treeToMove = `mkdir -p s/sub/deep s/empty; for f in a sub/b sub/deep/c; do head -c 20000 /dev/urandom > s/$f; done
	ln s/a s/sub/also; ln -s a s/link; mkfifo s/fifo; touch -d @1600000000 s/sub/deep s/sub s; cp -a s original; `

// inBothKindsOfMove makes "to" a directory on the source's mount, and then on another.
func inBothKindsOfMove(t *testing.T, test func(b *box, renames bool)) {
	forVariants(t, []string{"one mount", "two mounts"}, func(b *box, kind string) {
		if kind == "two mounts" {
			b.withRoom("to", "20m")
		}
		b.sh("mkdir -p to; " + treeToMove)
		test(b, kind == "one mount" && direction() == "")
	})
}

func TestMoveCommandLeavesAnEmptySource(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, renames bool) {
		b.untouched("s", func() { b.sh("ringsync move -n s to/d; test ! -e to/d").has("^would move 4 files 80000 bytes") })
		was := b.stat("s/sub/b").Ino
		out := b.sh("ringsync move -v s to/d; rmdir s").has("^moved 4 files 80000 bytes ", "^remove sub/deep/$")
		b.expectCopy("original", "to/d")
		if !renames {
			out.has("^remove sub/b$", " verified=4")
		} else if out.has("^rename sub/b$", " renamed=4"); b.stat("to/d/sub/b").Ino != was {
			b.Fatal("it was copied")
		}
	})
}

func TestMoveCommandOverwritesOnlyOnRequest(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		b.sh(scribble + "mkdir -p to/d/sub/deep; cp -p s/sub/b to/d/sub; cp s/sub/deep/c to/d/sub/deep; scribble to/d/sub/b 1; touch -r s/sub/b to/d/sub/b; cp to/d/sub/b theirs")
		b.exits(1, "ringsync move s to/d").has("sub/b: exists with other content.*--overwrite")
		b.sh("cmp theirs to/d/sub/b; cmp original/sub/b s/sub/b; find s ! -type d").count("^s/", 1)
		b.sh("ringsync move --overwrite s to/d; rmdir s; cmp original/sub/b to/d/sub/b").has(" replaced=1")
	})
}

func TestMoveCommandTakesOnlyWhatIsSelected(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		b.sh("ringsync move s/sub/b to/single; cmp original/sub/b to/single; test ! -e s/sub/b")
		b.untouched("s", func() {
			b.exits(2, "ringsync move -L s to/d").has("-L")
			b.exits(2, "ringsync move s/link to/d").has("symlink")
			b.exits(2, "ringsync move s s/sub")
			b.exits(2, "ringsync move s s")
		})
		b.sh("ringsync move --exclude c s to/d; test ! -e to/d/sub/deep/c; find s").count("^s", 4).has("^s/sub/deep/c$")
	})
}

func TestMoveCommandKeepsWhatIsStillWritten(t *testing.T) {
	b := parallelBox(t)
	b.withRoom("to", "20m")
	b.sh("mkdir s; echo one > s/changed; echo one > s/open; head -c 2M /dev/urandom > s/slow; mkdir to/d; cp -p s/changed to/d; chmod 600 to/d/changed")
	log, err := os.OpenFile(b.path("s/open"), os.O_WRONLY, 0)
	testenv.Check(b, err)
	defer log.Close()
	run := b.start("ringsync move -j1 --bwlimit 1M s to/d")
	await(t, "the first file to be settled", func() bool { return b.stat("to/d/changed").Mode&0o777 == 0o644 })
	testenv.Check(b, os.WriteFile(b.path("s/changed"), []byte("two\n"), 0))
	run.exits(1).has("s/changed: it changed after it was copied", "s/open: a program has it open")
	b.sh("grep -x two s/changed; grep -x one s/open; test ! -e s/slow")
}

func TestMoveCommandSurvivesKillsAndPowerCuts(t *testing.T) {
	b := newBox(t).asRoot()
	disk := testenv.NewDisk(b, "ext4")
	b.attach("to", disk.Dir)
	b.sh(treeToMove + "head -c 2M /dev/urandom > s/large; cp -a s/large original; touch -r original s; cp -a s/a s/unflushed; mkdir to/d; cp -a s/unflushed to/d; cp -a s/unflushed original; touch -r original s")
	run := b.start("ringsync move --bwlimit 1M s to/d")
	run.awaitCopying()
	run.kill()
	run.exits(-1)
	b.expectCopy("original", "s")

	b.sh("ringsync move s to/d; rmdir s")
	disk.CutPower(false)
	disk.Remount()
	b.expectCopy("original", "to/d")
}

func TestLocalMoveOntoItselfThroughAMountKeepsTheFiles(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(b)
	b.attach("view", fuse.Dir)
	b.attach("real", fuse.Backing)
	b.sh("mkdir -p real/s/empty; echo only > real/s/f")
	for _, operands := range []string{"view/s real/s", "--overwrite real/s view/s", "-e pipe-rsh view/s far:real/s"} {
		b.failsOrRefuses("ringsync move " + operands)
		b.sh("grep -x only real/s/f; ls -A real/s").has("^empty$").lacks("moving")
	}
	b.sh("cp -a real/s other; ringsync move other view/s; rmdir other; grep -x only real/s/f")
}

func TestMoveCommandLeavesWhatGitIgnores(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		b.sh("echo b > s/.gitignore; mkdir to/d; cp s/a to/d; for run in 1 2; do ringsync move --gitignore s to/d; done; test ! -e to/d/sub/b; test -f to/d/.gitignore; find s ! -type d").
			count("^s/", 2).has("^s/sub/b$")
		b.sh("rm s/sub/b; ringsync move --gitignore s to/d; rmdir s")
	})
}

func TestMoveCommandKeepsASourceWhoseCopyHasGone(t *testing.T) {
	b := parallelBox(t)
	b.withRoom("to", "20m")
	b.sh("mkdir s to/d; echo one > s/gone; echo one > s/cut; head -c 2M /dev/urandom > s/slow; cp -p s/gone s/cut to/d; chmod 600 to/d/*")
	run := b.start("ringsync move --bwlimit 1M s to/d")
	await(t, "the copies to be settled", func() bool { return b.stat("to/d/gone").Mode&b.stat("to/d/cut").Mode&0o777 == 0o644 })
	run.whilePaused(func() {
		b.exits(2, "ringsync move to/d s").has("another run is writing")
		b.sh("rm to/d/gone; : > to/d/cut")
	})
	run.exits(1).count("the copy was changed or removed", 2)
	b.sh("grep -x one s/gone; grep -x one s/cut; test ! -e s/slow")
}

func TestMoveCommandReplacesNoOtherType(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		b.exits(1, "mkdir to/d; echo real > to/d/link; ringsync move --overwrite s to/d").has("link: an entry of another type")
		b.sh("grep -x real to/d/link; test -L s/link")
	})
}

func TestLocalMoveOutOfAnOverlayIntoItsOwnPart(t *testing.T) {
	b := newBox(t).asRoot()
	b.withRoom("parts", "5m")
	b.sh("cd parts; mkdir lower upper work; echo low > lower/g; echo up > upper/f")
	parts := b.path("parts")
	testenv.Mount(b, b.path("merged"), "-t", "overlay", "-o", "lowerdir="+parts+"/lower,upperdir="+parts+"/upper,workdir="+parts+"/work", "overlay")
	for _, operands := range []string{"merged parts/upper", "-e pipe-rsh parts/upper far:merged", "-e pipe-rsh far:merged parts/upper"} {
		b.failsOrRefuses("ringsync move " + operands)
		b.sh("grep -x low merged/g; grep -x up merged/f")
	}
	b.sh("cp -p merged/f merged/same; ringsync move merged/f merged/same; test ! -e merged/f; grep -x up merged/same")
	b.sh("mkdir -p merged/s/a/b; echo x > merged/s/a/b/c; cp -a merged/s away; echo y > merged/s/a/new; ringsync move -e pipe-rsh far:merged/s away; rmdir merged/s; grep -x x away/a/b/c; grep -x y away/a/new")
}

func TestMoveCommandKeepsAFileThatHasANote(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		b.exits(1, "mkdir to/d; echo precious > to/d/a; printf a > "+noteOf("to/d/a")+"; ringsync move s to/d").has("a: exists with other content")
		b.sh("grep -x precious to/d/a; cmp original/a s/a")
	})
}

func TestPipeMovesBetweenAnyTwoEnds(t *testing.T) {
	forVariants(t, []string{"s far:d", "far:s d", "far:s other:d"}, func(b *box, operands string) {
		move := "ringsync move -e pipe-rsh --remote-path 'exec ringsync' " + operands
		b.sh(treeToMove + "mkdir -p d/sub/deep; cp s/sub/b d/sub; echo other > d/sub/deep/c")
		b.untouched("s", func() {
			b.exits(1, move+" -n").has("^would move 3 files")
			b.exits(2, move+" -L").has("-L would")
		})
		b.exits(1, move+" -v").has("^remove sub/b$", "^remove empty/$", "^moved 3 files", "c: exists with other content")
		b.sh(move + " --overwrite; rmdir s; diff -r -x fifo original d").has("^moved 1 files")
	})
}
