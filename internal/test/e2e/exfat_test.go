package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// withExFAT puts an exFAT disk at "d" in the box, and goes on as root.
func (b *box) withExFAT() (*box, *testenv.Disk) {
	disk := testenv.NewDisk(b, "exfat")
	b.attach("d", disk.Dir)
	return b.asRoot(), disk
}

func TestExFATIsNotCopiedTwice(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b, disk := b.withExFAT()
		b.sh("mkdir -p s/sub; echo a | tee s/a s/sub/b s/epoch; ln s/a s/hard; chown 5:5 s/a; chmod 640 s/a; touch -d @1600000001.987654321 s/a; touch -d @1 s/epoch")
		b.setXattr("s/a", "user.note", "1")
		b.sh("$SYNC --verify s d").count("warning", 1).has("^synced 4 files")
		b.sh("$SYNC s d").has("^synced 0 files")
		disk.Remount()
		b.sh("$SYNC -n --delete s d; $SYNC -v --delete s d; ringsync verify s d").count("sync(ed)? 0 files", 2).lacks("^repair (a|sub/b)$")
		b.sh("echo b > s/a; touch -d @1600000002.1 s/a; $SYNC s d; cmp s/a d/a; cmp s/a d/hard")
	})
}

func TestExFATFoldsCase(t *testing.T) {
	t.Parallel()
	b, _ := newBox(t).withExFAT()
	b.sh("mkdir -p s/Dir s/dir; echo upper | tee s/Clip.mov s/Dir/f s/É; echo lower case | tee s/clip.mov s/dir/f s/é")
	for _, flags := range []string{"-n", "", "--delete"} {
		b.exits(1, "$SYNC s d "+flags).has("d/clip.mov: .*another entry", "d/dir: .*another entry", "d/é: ", " failed=3$")
	}
	b.sh("cat d/Clip.mov d/Dir/f d/É").count("^upper$", 3)

	// A newcomer never displaces the name that is there.
	b.exits(1, "rm -r s/dir s/é; mv s/clip.mov s/CLIP.mov; $SYNC s d").has("d/CLIP.mov: ")
	// A name that only changed case is not extra.
	b.sh("rm s/CLIP.mov; mv s/Clip.mov s/cLIP.mov; mv s/Dir s/DIR; $SYNC --delete s d; diff s/cLIP.mov d/cLIP.mov; test -f d/DIR/f").lacks("deleted")
}

func TestExFATCannotHoldEverything(t *testing.T) {
	t.Parallel()
	b, _ := newBox(t).withExFAT()
	b.sh("mkdir s; echo a > 's/take 10:30?.wav'; echo b > s/fine; ln -s fine s/link")
	b.exits(1, "$SYNC s d").has(`d/take 10:30\?.wav: .*does not allow this name`, "d/link: .*unable to hold a symlink")
	b.sh("ls -A d").has(`\Afine\n\z`)
}

func TestExFATGuardsIgnoreCase(t *testing.T) {
	t.Parallel()
	b, _ := newBox(t).withExFAT()
	b.sh("mkdir -p photos/cache d/Photos d/Prev d/Cache; touch photos/SUMS d/SUMS; echo a | tee d/Photos/f d/Prev/f d/Cache/f")
	b.exits(2, "$SYNC --delete photos d").has("would remove")
	b.exits(2, "$SYNC --manifest d/sums photos d").has("source's own")
	b.sh("rm -r d/Photos; $SYNC --delete --link-dest prev --exclude /cache photos d; test -f d/Prev/f; test -f d/Cache/f")
}

func TestExFATOverlapIsSeenInAnyCase(t *testing.T) {
	forVariants(t, []string{
		"$SYNC --delete-before Photos/2026 photos", "$SYNC --delete-before --force-delete Photos/2026 photos",
		"$SYNC Photos photos/x", "ringsync verify Photos photos",
	}, func(b *box, script string) {
		b = b.asRoot()
		b.dir = testenv.NewDisk(b, "exfat").Dir
		b.sh("mkdir -p Photos/2026; echo a | tee Photos/f Photos/2026/f")
		b.refuses(script).has("inside (source|destination)|same directory")
	})
}

func TestExFATBackupDoesNotReplaceOneInAnotherCase(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.attach("e", testenv.NewDisk(b, "exfat").Dir)
	b.sh("mkdir s d; echo 1 | tee s/f d/f; echo lower > d/a; echo upper > d/A")
	b.exits(1, "$SYNC --delete --backup-dir $PWD/e/bk s d")
	b.sh("grep -rh . d e/bk").has("^lower$", "^upper$")
}

func TestExFATExcludedDirectoryIsNotEnteredInAnotherCase(t *testing.T) {
	t.Parallel()
	b, _ := newBox(t).withExFAT()
	b.sh("mkdir -p s/build d/Build; echo a | tee s/f d/f s/build/new; echo precious > d/Build/p")
	b.exits(1, "$SYNC --delete --exclude Build/ s d").has("d/[Bb]uild")
	b.sh("grep precious d/Build/p")
}

func TestReusedCardReplacesNoRecording(t *testing.T) {
	b := newBox(t)
	b.attach("card", testenv.NewDisk(t, "exfat").Dir)
	b = b.asRoot()
	b.sh("echo precious >card/ZOOM0001.WAV; echo 1 >card/notes.txt; touch -d '1 hour ago' card/*; ringsync sync card d")
	b.exits(1, "rm card/*; echo later >card/ZOOM0001.WAV; echo 22 >card/notes.txt; ringsync sync card d").has("1 conflict: d/ZOOM0001.WAV")
	b.sh("grep precious d/ZOOM0001.WAV; cmp card/notes.txt d/notes.txt")
}
