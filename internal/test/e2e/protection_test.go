package e2e

import "testing"

func TestExcludedDirectoryIsNotReplaced(t *testing.T) {
	forVariants(t, []string{"echo a > s/sub/build", "ln -s x s/sub/build", "mkfifo s/sub/build", "ln s/f s/sub/build"}, func(b *box, newcomer string) {
		b.sh("mkdir -p s/sub d/sub/build; echo a > s/f; echo precious > d/sub/build/out; " + newcomer)
		b.untouched("d/sub/build", func() {
			for _, flags := range []string{"--delete", "--delete -n", "--delete --force-delete", "--delete --backup-dir ../old", "--delete-before"} {
				b.exits(1, "$SYNC --exclude build/ s d "+flags).has("d/sub/build")
			}
		})
		b.sh("cmp s/f d/f; $SYNC --exclude build/ --delete-excluded s d")
		b.expectCopy("s", "d")
	})
}

func TestExcludedDirectoryIsKeptEvenIfEmpty(t *testing.T) {
	forVariants(t, []string{"--delete", "--fsync"}, func(b *box, flag string) {
		b.sh("mkdir -p s d/build; echo a > s/build")
		b.exits(1, "$SYNC --exclude build/ s d "+flag).has("d/build")
		b.sh("test -d d/build")
	})
}

func TestExcludedFileIsNotReplacedByADirectory(t *testing.T) {
	forVariants(t, []string{"--delete", "--fsync"}, func(b *box, flag string) {
		b.sh("mkdir -p s/notes d; echo a > s/notes/a.jpg; echo precious > d/notes")
		b.exits(1, "$SYNC --include '*/' --include '*.jpg' --exclude '*' s d "+flag).has("d/notes")
		b.sh("grep precious d/notes")
	})
}

func TestWatchDoesNotReplaceAnExcludedDirectory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s d/build; echo a | tee s/f d/f; echo precious > d/build/out")
	w := b.watch("--delete --exclude build/ --rescan 0")
	b.sh("echo a > s/build")
	w.until("test $(grep -c ^synced log) -ge 2")
	w.stop()
	b.sh("grep precious d/build/out")
}

func TestLinkOnTheWayToAProtectedPathIsNotReplaced(t *testing.T) {
	forVariants(t, []string{"echo a > s/via", "ln -s elsewhere s/via", "mkfifo s/via", "mkdir s/via", "ln s/f s/via"}, func(b *box, newcomer string) {
		b.sh("mkdir -p s d out/1; echo a > s/f; ln -s ../out d/via; " + newcomer)
		for _, flags := range []string{"--link-dest via/1", "--backup-dir via/1", "--manifest d/via/m"} {
			b.failsOrRefuses("$SYNC --delete s d " + flags).has("via")
			b.sh("readlink d/via").has(`\A\.\./out\n\z`)
		}
	})
}

func TestDirectoryThatHoldsAProtectedPathIsNotReplaced(t *testing.T) {
	forVariants(t, []string{"--link-dest keep/1", "--backup-dir keep/1", "--manifest d/keep/1/m"}, func(b *box, flags string) {
		b.sh("mkdir -p s d/keep/1; echo a | tee s/f s/keep; $SYNC --manifest d/keep/1/m s scratch")
		b.failsOrRefuses("$SYNC --delete s d " + flags).has("keep")
		b.sh("test -f d/keep/1/m")
	})
}

func TestLinkThatNamesTheSourceIsNotDeleted(t *testing.T) {
	forVariants(t, []string{"--delete", "--delete-before"}, func(b *box, flag string) {
		b.sh("mkdir s d; touch s/shared d/shared; echo a > s/f; echo other > d/extra; ln -s ../s d/link")
		b.sh("$SYNC " + flag + " d/link d")
		b.sh("readlink d/link").has(`\A\.\./s\n\z`)
		b.sh("cmp s/f d/f; test ! -e d/extra")
	})
}
