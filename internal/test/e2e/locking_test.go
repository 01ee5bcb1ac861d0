package e2e

import (
	"path/filepath"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestSecondRunIsLockedOut(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; head -c 5000000 /dev/urandom > s/f")
	first := b.start("$SYNC --bwlimit 10 s d")
	first.awaitCopying()
	b.exits(2, "$SYNC s d").has("another run.*--no-lock")
	b.sh("$SYNC --no-lock s d")
	first.kill()
	first.exits(-1)
	b.sh("$SYNC s d")
}

func TestTemporariesOfLiveRunsAreLeftAlone(t *testing.T) {
	b := newBox(t).asSelf()
	b.attach("d", faultfs.Mount(b).Dir)
	const lookalike = ".ringsync-0123456789abcdef-1.tmp"
	b.sh("mkdir slow s; head -c 5000000 /dev/urandom > slow/f; echo data > s/" + lookalike)
	temporaries := func() int {
		names, err := filepath.Glob(b.path("d/.ringsync-*"))
		testenv.Check(b, err)
		return len(names)
	}
	run := b.start("$SYNC --no-lock --bwlimit 10 slow d")
	await(b.T, "a temporary file", func() bool { return b.sh("find d/ -ignore_readdir_race -name '.ringsync-*' -size +0").text != "" })
	b.sh("$SYNC --no-lock --delete s d; $SYNC --no-lock --delete s d")
	if n := temporaries(); n != 2 {
		b.Fatalf("%d names, want the live temporary and the source's own", n)
	}
	run.kill()
	run.exits(-1)
	b.sh("$SYNC s d").has("^synced 0 files")
	b.expectCopy("s", "d")
}

func TestRunsShareADestination(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(twoVersions + "; ln new/a/1 new/hard; ln -s a new/link")
	var runs []*running
	for range 4 {
		runs = append(runs, b.start("$SYNC --no-lock new d"))
	}
	for _, run := range runs {
		run.exits(0)
	}
	b.expectEqual(b.treeState("d").contents(), b.treeState("new").contents())
}
