package e2e

import "testing"

func TestDeletionFollowsPublishing(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a s/z; echo x > s/a/f; echo y > s/z/g; $SYNC s d; mv s/a/f s/z; mv s/z/g s/a")
	b.sh("$SYNC -v --delete --no-detect-renames s d").lacks(`(?s)^delete.*^copy`).count("^delete", 2)
}

func TestDeletionGuards(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir -p empty photos backup/photos backup/taxes strange/sub; echo a > photos/f; echo a > backup/f
		for i in $(seq 20); do : > strange/sub/$i; done`)
	b.refuses("$SYNC --delete empty backup").has("is empty.*--force-delete")
	b.refuses("$SYNC --delete photos backup").has("would remove backup/photos")
	b.refuses("$SYNC --delete -n photos/ backup")
	b.refuses("$SYNC --delete photos strange").has("21 entries.*shares no name")
	b.refuses("$SYNC --delete --force-delete --max-delete 20 photos strange").has("21 entries.*--max-delete 20")
	b.refuses("$SYNC --delete --force-delete --max-delete 0 photos backup")
	b.sh("rm strange/sub/1; $SYNC --delete --force-delete --max-delete 20 photos strange").has(" deleted=20$")
	b.sh("$SYNC --delete --force-delete empty backup")
	b.expectCopy("empty", "backup")
}

func TestCountThatCannotSeeRefuses(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.exits(2, "mkdir -p s d/p; echo a > d/p/f; chmod 0 d/p; $SYNC --delete s d").has("cannot count")
	b.sh("chmod 700 d/p; test -f d/p/f")
}

func TestUnreadableDirectoryKeepsItsCopy(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/p; echo a > s/p/f; $SYNC s d; echo x > d/extra")
	for _, mode := range []string{"000", "111", "444"} {
		b.exits(1, "chmod "+mode+" s/p; $SYNC --delete s d").has("s/p: permission denied")
		b.sh("test -f d/p/f; test ! -e d/extra")
	}
}

func TestMovedFileThatFailsKeepsItsOldCopy(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/dir; echo a > s/f; echo bb > s/dir/f; echo ccc > s/gone; : > s/stays; $SYNC s d; rm s/gone")
	b.exits(1, "mv s/f s/g; chmod 0 s/g; $SYNC --delete s d").has("may have been moved", " deleted=1 ")
	b.exits(1, "chmod 644 s/g; mv s/dir s/new; chmod 0 s/new; $SYNC --delete --no-detect-renames s d").has("may have moved to s/new")
	b.sh("test -f d/f; test -f d/dir/f; chmod 755 s/new; $SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestProtectedPathsAsTheyAreSpelled(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/both d/both snap old; echo a > s/f; echo z > d/both/z; ln -s ../snap d/prev; ln -s ../old d/bk")
	b.sh("$SYNC --delete --link-dest prev --link-dest both --backup-dir bk/1 s d; test -L d/prev; test -L d/bk; test -f d/both/z")
	b.sh("echo notes > d/notes")
	b.refuses("$SYNC --no-clobber --manifest d/notes s d").has("not a manifest")
}

func TestDeletingFirstKeepsTheOldCopyOfAnUnreadableMove(t *testing.T) {
	forVariants(t, []string{"echo precious > s/a", "mkdir s/a; echo precious > s/a/f"}, func(b *box, create string) {
		b.sh("mkdir s; : > s/stays; " + create + "; $SYNC s d; mv s/a s/b; chmod 0 s/b")
		b.exits(1, "$SYNC --delete-before s d").has("s/b: permission denied")
		b.sh("grep -r precious d/a")
	})
}

func TestMoveIntoAKnownUnreadableDirectoryKeepsTheOldCopy(t *testing.T) {
	forVariants(t, []string{"echo precious > s/x/a", "mkdir s/x/a; echo precious > s/x/a/f"}, func(b *box, create string) {
		b.sh("mkdir -p s/x s/y; " + create + "; $SYNC s d; mv s/x/a s/y/; chmod 0 s/y")
		b.exits(1, "$SYNC --delete s d").has("s/y: permission denied")
		b.sh("grep -r precious d/x/a")
	})
}
