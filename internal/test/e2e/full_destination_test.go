package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestFullDestination(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		testenv.Mount(b, b.path("d"), "-t", "tmpfs", "-o", "size=1m", "tmpfs")
		b = b.asRoot()
		b.sh("mkdir s; echo old > d/big; echo a > s/small; head -c 2097152 /dev/urandom > s/big")
		b.exits(1, "$SYNC s d").has("d/big: no space left on device: it needs 2097152 bytes")
		b.sh("cat d/big; ls -A d").has(`\Aold\nbig\nsmall\n\z`)

		b.sh("rm s/big; for i in $(seq 100); do head -c 100000 /dev/urandom > s/$i; done")
		b.exits(1, "$SYNC --delete s d").count("^ringsync:", 1).has("the destination is full")
		b.sh("test -f d/big; rm d/big; for f in $(ls -A d); do cmp s/$f d/$f; done")
	})
}

func TestNearlyFullDestination(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	testenv.Mount(t, b.path("d"), "-t", "tmpfs", "-o", "size=8m", "tmpfs")
	b.sh("mkdir s; for i in $(seq 60); do head -c 100K /dev/urandom > s/$i; done; $SYNC s d; touch s/*; $SYNC --verify s d").count("^synced 60 files", 2)
	b.exits(1, "head -c 3M /dev/zero > s/big; mkdir s/sub; echo a > s/sub/f; $SYNC -j1 s d").has("d/big: no space", "^synced 1 files")
}
