package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestLinkDestThatCannotBeLinkedSaysSoOnce(t *testing.T) {
	testenv.NeedTools(t, "chattr")
	forVariants(t, []string{"+i", "+a", "a bind mount"}, func(b *box, obstacle string) {
		b = b.asRoot()
		b.dir = testenv.NewDisk(b, "ext4").Dir
		b.sh("mkdir s; echo a | tee s/a s/b s/c; $SYNC s ref")
		if obstacle == "a bind mount" {
			testenv.Mount(b, b.path("ref"), "--bind", b.path("ref"))
		} else {
			b.sh("chattr " + obstacle + " ref/*")
		}
		b.sh("$SYNC --link-dest ../ref s d").count("warning", 1).has("warning.*--link-dest", "^synced 3 files")
		b.expectCopy("s", "d")
		b.sh("ringsync rsync -a --link-dest=../ref s/ e").count("--link-dest", 1)
		b.expectCopy("s", "e")
	})
}
