package e2e

import (
	"strings"
	"testing"

	"ringsync/internal/bench/sshlab"
)

// A command that read these holes, or hashed them, would use up the test's patience.
const hugeImage = `put() { t=$(stat -c %y $1); dd of=$1 bs=64K seek=$2 oflag=seek_bytes conv=notrunc status=none; touch -d "$t" $1; }
	image() { mkdir s; truncate -s 8T s/f; seq 9999 | put s/f 5; echo data | put s/f 700000000001; }
	`

func TestHugeSparseFilesAreCompared(t *testing.T) {
	t.Parallel()
	for _, operands := range []string{"s d", "s $FAR/d"} {
		b := newBox(t).inMemory()
		if strings.Contains(operands, "FAR") {
			b = b.withSSH(sshlab.Options{}).box
		}
		b.sh(hugeImage + "image; $SYNC --verify " + operands)
		b.sh(hugeImage + "head -c 20000 /dev/zero | put d/f 300000000123; ringsync verify " + operands)
		b.exits(1, hugeImage+"printf x | put d/f 900000000123; ringsync verify "+operands).has("differs f: content")
		b.sh("$SYNC -c --overwrite " + operands).has("replaced=1")
		b.sh("ringsync move " + operands + "; test ! -e s/f")
	}
}

func TestHugeSparseFilesInSnapshots(t *testing.T) {
	t.Parallel()
	b := newBox(t).inMemory()
	b.sh(hugeImage + "image; ringsync snapshot s d; ringsync snapshot --check d")
	b.exits(1, hugeImage+"printf x | put d/latest/f 900000000123; ringsync snapshot --check d").has("damaged f")
	b.sh("ringsync snapshot --repair s d; ringsync verify s d/latest/").has("mended f")
}
