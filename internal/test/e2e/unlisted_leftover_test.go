package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// A signal can end a listing in the same way as this error.
func TestALeftoverIsFoundAfterARunThatCouldNotListIt(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "strace")
	b := newBox(t)
	b.sh("mkdir s d; echo new > s/f; echo half > " + partialOf("d/f") + "; touch -d 2001-01-01 s")
	b.exits(1, `strace -f -o calls -P "$PWD/d" -e inject=getdents64:error=EIO ringsync sync s d`)
	b.sh("ringsync sync s d; diff -r s d")
}
