package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestOverlayKeepsHardLinksThatItCopiesUp(t *testing.T) {
	b := newBox(t).asRoot()
	b.dir = testenv.NewDisk(b, "tmpfs").Dir
	b.sh("mkdir s upper work; echo a > s/a1; ln s/a1 s/a2; echo b > s/b1; ln s/b1 s/b2; cp -a s lower; chmod 600 s/a1; ln s/b1 s/b3")
	testenv.Mount(b, b.path("top"), "-t", "overlay", "-o", "index=off,lowerdir="+b.path("lower")+",upperdir="+b.path("upper")+",workdir="+b.path("work"), "overlay")
	b.sh("$SYNC s top; stat -c '%n %a %h' top/*").count("^top/a. 600 2$", 2).count("^top/b. 644 3$", 3)
}

func TestOwnersThatANamespaceLacksAreNotRepairedAgain(t *testing.T) {
	b := newBox(t).asRoot()
	if code, _ := b.attempt("unshare -Ur true"); code != 0 {
		testenv.Skip(b, "needs user namespaces")
	}
	b.sh("mkdir -p s/dir; echo a > s/dir/f; chown -R 1234:1234 s/dir; unshare -Ur $SYNC s d").has("owner")
	b.sh("unshare -Ur $SYNC -v s d").lacks("^(repair|copy) ")
}

func TestAppendOnlyDirectoryGetsNoTemporaryName(t *testing.T) {
	testenv.NeedTools(t, "chattr")
	b := newBox(t).asRoot()
	b.dir = testenv.NewDisk(b, "ext4").Dir
	b.sh(`mkdir s; echo 0 | tee s/log s/to-dir; ln -s 0 s/link; $SYNC s d; chattr +a d
		mkdir s/dir; for i in $(seq 20); do echo $i > s/dir/$i; done; echo new > s/new; ln -s new s/new-link; truncate -s 70M s/large`)
	b.sh("$SYNC s d; diff -r --no-dereference s d")
	b.sh("echo 1 >> s/log; ln -sf 1 s/link; rm s/to-dir; mkdir s/to-dir")
	for _, flags := range []string{"", "--inplace"} {
		b.exits(1, "$SYNC s d "+flags).count("append-only", 3)
	}
	b.sh("ls -A d; cat d/log").lacks("ringsync").has("^0$")
	b.sh("mkdir series; chattr +a series")
	b.refuses("ringsync snapshot s series").has("append-only")
	b.sh("ls -A series").lacks(".")
}

func TestResumedFileGivesUpRoomThatWasReserved(t *testing.T) {
	b := newBox(t).asRoot()
	b.dir = testenv.NewDisk(b, "ext4").Dir
	partial := partialOf("d/f")
	b.sh("mkdir s d; echo start | tee s/f " + partial + "; truncate -s 64M s/f; fallocate -l 8M " + partial + "; fallocate -n -l 80M " + partial)
	b.sh("$SYNC s d; cmp s/f d/f")
	if used := b.stat("d/f").Blocks * 512; used > 2*mib || b.exists(partial) {
		t.Errorf("a file with one block of data takes %d bytes, or its partial file is left", used)
	}
}

func TestCopyThatItsModeHidesIsNotCalledDamaged(t *testing.T) {
	newBox(t).sh("mkdir s; echo secret > s/f; $SYNC s d; chmod 0 d/f; $SYNC -c s d; cmp s/f d/f").lacks("damaged")
}
