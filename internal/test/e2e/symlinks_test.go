package e2e

import "testing"

func TestSymlinkInDestinationIsNotFollowed(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/sub d outside; echo new > s/sub/f; echo new > s/g; echo old > outside/f; ln -s ../outside d/sub; ln -s ../outside/f d/g; ln -s ../outside d/extra")
	b.untouched("outside", func() { b.sh("$SYNC --delete s d") })
	b.expectCopy("s", "d")
}

func TestFollowingLinksReportsLoops(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/sub d/x; echo a > s/sub/f; ln -s .. s/sub/up; ln -s ../d/x s/x; ln -s self s/self")
	b.exits(1, "$SYNC -L s d").has("s/sub/up: leads back", "s/x: leads into the destination", "s/self: too many levels", "^synced 1 files")
}
