package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestFollowedLinkToAFileInTheDestinationFails(t *testing.T) {
	forVariants(t, []string{
		"ln -s ../d/sub/b s/a",
		"ln -s $PWD/d/sub/b s/a",
		"ln -s d/sub/b hop; ln -s ../hop s/a",
		"ln -s d/sub hop; ln -s ../hop/b s/a",
		"ln d/sub/b twin; ln -s ../d/sub/b s/a",
	}, func(b *box, link string) {
		b.sh("mkdir -p s/sub d/sub; echo precious > d/sub/b; echo 1 > s/f; " + link)
		for _, flags := range []string{"-n", "--fsync", "-c", "--delete"} {
			b.exits(1, "$SYNC -L s d "+flags).has("s/a: .*destination")
			b.sh("grep precious s/a; test ! -e d/a")
		}
		b.exits(1, "echo a | $SYNC -L --files-from - s d").has("s/a: .*destination")
		b.exits(23, "ringsync rsync -aL --delete-after s/ d").has("s/a")
		b.sh("grep precious s/a; cmp s/f d/f")
	})
}

func TestWatchDoesNotFollowALinkToAFileInTheDestination(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 > s/f")
	w := b.watch("-L --rescan 0")
	b.sh("ln -s ../d/f s/a")
	w.until("test $(grep -c ^synced log) -ge 2")
	w.stop().has("s/a: .*destination")
	b.sh("test ! -e d/a")
}

func TestFollowedLinkToWhatTheRunWritesFails(t *testing.T) {
	for name, c := range map[string]struct{ link, flags string }{
		"the backup directory":     {"../out", "--backup-dir ../out"},
		"a file in it":             {"../out/f", "--backup-dir ../out"},
		"the manifest":             {"../out/m", "--manifest out/m"},
		"the manifest's directory": {"../out", "--manifest out/m"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.sh("mkdir s out; echo 1 | tee s/f out/f; $SYNC --manifest out/m s d; echo 22 > s/f; ln -s " + c.link + " s/a")
			b.failsOrRefuses("$SYNC -L s d " + c.flags).has("s/a")
		})
	}
}

func TestLinkDestNeverLinksToTheSource(t *testing.T) {
	forVariants(t, []string{
		"$SYNC --link-dest ../s/s s d",
		"$SYNC --link-dest ../alias s d",
		"$SYNC --link-dest $PWD/s/s --link-dest ../none s d",
		"$SYNC --link-dest ../s s d",
		"ringsync rsync -a --link-dest=../s/s s/ d",
	}, func(b *box, command string) {
		b.sh("mkdir -p s/s; echo a > s/f; cp -p s/f s/s/f; ln -s s/s alias")
		b.untouched("s", func() { b.sh(command).has("--link-dest") })
		b.expectCopy("s", "d")
	})
}

func TestLinkDestThatHoldsTheSourceIsNotLinkedToIt(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/s; echo a > s/f; cp -p s/f s/s/f")
	b.untouched("s", func() { b.sh("$SYNC --link-dest .. s d") }) // where s/s/f finds s/f
	b.expectCopy("s", "d")
}

func TestLinkDestBehindAFollowedLinkIsTheSourceToo(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s ref; echo a > s/f; cp -p s/f ref/f; ln -s ../ref s/more")
	b.untouched("ref", func() { b.attempt("$SYNC -L --link-dest ../ref s d") })
	b.sh("cmp s/f d/f")
}

func TestBackupsMayLieInAnExcludedPartOfTheSource(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/snaps; echo a > s/f; $SYNC --exclude /snaps s s/snaps/1")
	b.sh("$SYNC --exclude /snaps --link-dest ../1 s s/snaps/2; test s/snaps/1/f -ef s/snaps/2/f").lacks("warning")
}

func TestBackupsDoNotFollowALinkThatTheRunCopies(t *testing.T) {
	forVariants(t, []string{"$SYNC --delete --backup-dir attic/1 s d", "ringsync rsync -a --delete-after --backup-dir=attic/1 s/ d"}, func(b *box, command string) {
		b.sh("mkdir s d; ln -s ../s s/attic; echo a | tee s/f d/f; echo precious > d/gone")
		b.untouched("s", func() { b.attempt(command) })
		b.sh("grep -r precious d")
	})
}

func TestBackupDirectoryIsResolvedOnce(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s d old; head -c 600000 /dev/urandom > s/f; echo precious > d/f; ln -s old current")
	b.untouched("s", func() {
		run := b.start("$SYNC --backup-dir ../current/1 s d" + slowly)
		run.awaitCopying()
		b.sh("ln -sfn s current")
		run.exits(0)
	})
	b.sh("grep precious old/1/f")
}

func TestBackupsDoNotReachTheSourceThroughAMount(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/sub; echo 1 > s/sub/f; $SYNC s d; echo 22 > s/sub/f")
	testenv.Mount(t, b.path("old/sub"), "--bind", b.path("s/sub"))
	b.untouched("s", func() { b.failsOrRefuses("$SYNC --backup-dir ../old s d").has("old") })
}

func TestBackupDoesNotReplaceTheTargetOfAFollowedLink(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; echo newer > s/a; echo old > d/a; touch -d @1600000000 d/a; echo precious > d/a~; ln -s ../d/a~ s/l")
	before := b.treeState("d")["a~"]
	_, out := b.attempt("ringsync rsync -abL s/ d/")
	if after := b.treeState("d")["a~"]; after != before {
		t.Fatalf("d/a~ was %v, and is %v:\n%s", before, after, out.text)
	}
	b.sh("grep -r old d")
}
