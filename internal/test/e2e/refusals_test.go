package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// refuses demands exit code 2, and that nothing in the box has changed.
func (b *box) refuses(script string) output { b.Helper(); return b.refusesWith(2, script) }

func (b *box) refusesWith(code int, script string) (out output) {
	b.Helper()
	b.untouched(".", func() { out = b.exits(code, script) })
	return out
}

func TestOverlappingTrees(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s d/in; echo a > s/f; echo a > d/in/f; ln -s s alias")
	b.refuses("$SYNC s alias").has("same directory")
	b.refuses("$SYNC s s/../s").has("same directory")
	b.refuses("$SYNC s s/backup").has("inside source.*--exclude /backup")
	b.refuses("$SYNC --mkpath s new/../alias/x/y")
	b.refuses("$SYNC --delete d/in d").has("inside destination")
	b.refuses("$SYNC s d --backup-dir ../s/old").has("inside the source")
	b.sh("$SYNC --exclude /backup s s/backup; cmp s/f s/backup/f; test ! -e s/backup/backup")
}

func TestOverlapThroughBindMounts(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/sub d; echo a > s/sub/f; echo b > s/g")
	testenv.Mount(t, b.path("view"), "--bind", b.path("s/sub"))
	b.refuses("$SYNC s view").has("inside source")
	b.refuses("$SYNC --delete view s").has("inside destination")
	testenv.Mount(t, b.path("d/other"), "--bind", b.path("s/sub"))
	b.refuses("$SYNC s d").has("shows part of source")
}

func TestRequireMount(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s usb")
	b.refuses("$SYNC --require-mount / --require-mount usb s usb/backup").has("usb is not a mount point")
	b.refuses("$SYNC --require-mount nowhere s usb/backup")
	b.sh("$SYNC --require-mount / s usb/backup")
}

func TestAwkwardDestinations(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; mkdir -m 333 box; $SYNC s/f box; cmp s/f box/f; chmod 755 box")
	b.sh("$SYNC s d; $SYNC --mkpath s nope/../d").has("unchanged=1")
	b.refuses("ulimit -n 14; $SYNC s new").has("ulimit -n")
}
