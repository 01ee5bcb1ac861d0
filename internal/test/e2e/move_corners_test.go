package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestMoveKeepsHardLinksTogetherOverSeveralRuns(t *testing.T) {
	inBothKindsOfMove(t, func(b *box, _ bool) {
		for _, earlier := range []string{
			"cp -p s/a to/d",                // one name was copied
			"cp -a s/. to/d; rm s/sub/also", // one was removed
			"echo other > to/d/a; ringsync move s to/d || flags=--overwrite; test -e s/sub/also", // one was refused
		} {
			b.sh("rm -rf s to/d; cp -a original s; mkdir to/d; flags=; " + earlier + "; ringsync move $flags s to/d; rmdir s; test to/d/a -ef to/d/sub/also; cmp original/a to/d/a")
		}
	})
}

func TestRemovingSourcesTakesEachFromItsOwnOperand(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir x y z; echo 1 > x/f; echo 2 > y/g; echo 3 > z/g; echo 4 > z/h; ringsync rsync -a --remove-source-files x/f y/g z/g z/h d/; grep -qx 2 d/g; find x y z -type f").has(`\Az/g\n\z`)
}

// The stand-in for ssh swallows all that the source says once its file has gone.
func TestRetriedMoveMissesNothingThatHasArrived(t *testing.T) {
	b := parallelBox(t)
	b.sh(`mkdir s; echo only > s/f; chmod +x $(tee rsh <<'END' >/dev/null; echo rsh
#!/bin/bash
shift; test -e s/f || exec sh -c "$*"
exec sh -c "$*" > >(while dd bs=1M count=1 status=none of=piece && test -s piece && ls -A s | grep -q .; do cat piece; done)
END
)`)
	b.sh("ringsync move -e ./rsh --remote-path 'exec ringsync' far:s/f d; grep -x only d; rmdir s").has("logging in again", "^moved 1 files 5 bytes")
	b.sh("mkdir s; echo only > s/f; echo f > list; ringsync move -e ./rsh --remote-path 'exec ringsync' --files-from list far:s e; grep -x only e/f").has("logging in again", "^moved 1 files 5 bytes")
	b.exits(1, "mv e/f s; echo never >> list; ringsync move -e ./rsh --remote-path 'exec ringsync' --files-from list far:s e").has("never: named, but not").lacks("s/f")
}

func TestLocalWatchOutlastsTheCopyingUpOfItsSource(t *testing.T) {
	b := newBox(t).asRoot()
	b.withRoom("parts", "5m")
	b.sh("mkdir -p parts/lower/s parts/upper parts/work; echo 1 > parts/lower/s/f; ln -s merged/s s")
	parts := b.path("parts")
	testenv.Mount(b, b.path("merged"), "-t", "overlay", "-o", "lowerdir="+parts+"/lower,upperdir="+parts+"/upper,workdir="+parts+"/work", "overlay")
	w := b.watch("--rescan 0")
	b.sh("echo 2 > s/g")
	w.until("cmp s/g d/g")
	w.stop()
}
