package e2e

import (
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestChangeWithinOneSecond(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; touch -d @1600000000 s/f; $SYNC s d; echo b > s/f; touch -d @1600000000.5 s/f; $SYNC s d")
	b.expectCopy("s", "d")
}

func TestUpdateKeepsNewerFiles(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; echo src | tee s/newer s/older; echo dst | tee d/newer d/older; touch -d tomorrow d/newer; touch -d yesterday d/older")
	b.sh("$SYNC -qu s d; cat d/newer d/older").has(`\Adst\nsrc\n\z`)
}

func TestSecondCardDoesNotClobberTheFirst(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir one two two/dir; echo 1 > one/clip; echo 2 > two/clip; touch -r one/clip two/clip
		echo s | tee one/same two/same one/dir; echo n > two/new; $SYNC one d`)
	b.exits(1, "$SYNC --no-clobber --verify two d").has("d/clip: exists with other content", "d/dir: exists", " failed=2$")
	b.sh("cmp one/clip d/clip; test ! one/clip -nt d/clip; cmp one/dir d/dir; cmp two/new d/new")
}

func TestUpdateKeepsAFileThatIsEditedDuringItsCopy(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; head -c 1000000 /dev/urandom > s/a; echo old > d/a; touch -d @1600000000 d/a; touch -d @1700000000 s/a")
	run := b.start("$SYNC -u --bwlimit 1M --reflink=never s d")
	run.awaitCopying()
	testenv.Check(b, os.WriteFile(b.path("d/a"), []byte("edit\n"), 0o644))
	if code := exitCode(t, run.Wait()); code != 0 && code != 1 {
		t.Fatalf("exit code %d, want 0 or 1:\n%s", code, &run.out)
	}
	b.sh("echo edit | cmp - d/a")
	b.expectNoTemporaries("d")
}
