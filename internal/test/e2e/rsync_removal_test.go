package e2e

import (
	"os"
	"testing"

	"github.com/zeebo/xxh3"

	"ringsync/internal/test/testenv"
)

func TestRsyncModeKeepsASourceThatOnlyHashesLikeItsCopy(t *testing.T) {
	// Where a word starts as XXH3's secret does, its other half is only added, so two such halves can change places.
	var source, other [512]byte
	copy(source[:], "\xb8\xfe\x6c\x39")
	copy(source[64:], "\x7c\x01\x81\x2c")
	other = source
	source[4], other[68] = 1, 1
	if xxh3.Hash128(source[:]) != xxh3.Hash128(other[:]) {
		t.Fatal("the two files do not collide")
	}
	forVariants(t, []string{"s/ d", "s/ far:d", "far:s/ d"}, func(b *box, operands string) {
		b.sh("mkdir s d; touch s/f d/f")
		testenv.Check(b, os.WriteFile(b.path("s/f"), source[:], 0))
		testenv.Check(b, os.WriteFile(b.path("d/f"), other[:], 0))
		b.sh("touch -r s/f d/f")
		b.exits(23, "ringsync rsync -a --remove-source-files -e pipe-rsh --rsync-path=ringsync "+operands).has("other content")
		b.sh("test -f s/f")
	})
}
