package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

// asRsync puts a link named rsync first on the PATH.
const asRsync = `mkdir -p bin; ln -sf "$(command -v ringsync)" bin/rsync; PATH=$PWD/bin:$PATH; `

func TestRsyncModeHandsOverWhatItCannotDo(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := parallelBox(t)
	const allowed = asRsync + "unset RINGSYNC_HANDOVER; "
	b.sh("mkdir s; echo x > s/f")
	b.sh(allowed + "rsync -a -e pipe-rsh s/ far:both-ends; cmp s/f both-ends/f")
	b.sh(allowed + "echo f | rsync -a --fake-super --files-from=- s piped/; cmp s/f piped/f")
	b.sh(allowed + "rsync -aR -e pipe-rsh --rsync-path=ringsync s/f far:named/; cmp s/f named/s/f")
	b.exits(1, allowed+"rsync --nonsense s d").has("unknown option").lacks("ringsync")
	b.sh(allowed + "rsync --version").has("ringsync")

	b.exits(4, asRsync+"rsync -a --fake-super s/ d").has("--fake-super")
	b.exits(4, allowed+"PATH=$PWD/bin; rsync -a s/ far:d").has("far:d is remote")
	b.exits(4, allowed+`mkdir other; printf '#!/bin/sh\n%s rsync "$@"\n' "$(command -v ringsync)" > other/rsync; chmod +x other/rsync
		PATH=$PWD/bin:$PWD/other; rsync -a --fake-super s/ d`).has("--fake-super")
	b.sh("test ! -e d")
}

func TestRsyncModeOverItsOwnProtocolAgreesWithRsync(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	const trees = `mkdir -p s/sub d/sub d/s; echo new > s/f; echo deep > s/sub/g; echo obj > s/x.o; ln -s f s/link; chmod 750 s/sub
		echo older > d/f; echo extra | tee d/extra d/s/extra d/y.o > /dev/null; find s -exec touch -h -d @1000000000 {} +; find d -exec touch -d @1000000005 {} +`
	for _, args := range costlyCases(
		"-ai --delete --exclude=*.o s/ d", "-ai --delete --exclude=/s/sub s d", "-rti -u s/ d", "-ai s new", "-ti s/f new", "-ai s/f s/sub d/", "-tq s d",
		"-ai s/link d/", "-t s/f d", "-a s/missing d/", "-a s/ no/such/d", "-a --stats s/ d",
		"-ain --delete s/ d", "-ai --backup-dir=../old --size-only s/ d",
	) {
		for _, way := range []string{"push", "pull"} {
			t.Run(args+" "+way, func(t *testing.T) {
				b := parallelBox(t)
				words := strings.Fields(args)
				for i := slices.IndexFunc(words, func(word string) bool { return word[0] != '-' }); i < len(words); i++ {
					if (i == len(words)-1) == (way == "push") {
						words[i] = "far:" + words[i]
					}
				}
				b.sh("mkdir theirs; cd theirs; " + trees + "; cp -a ../theirs ../ours")
				want, theirs := b.runIn("theirs", "set -f; rsync -e pipe-rsh "+strings.Join(words, " "))
				got, ours := b.runIn("ours", "set -f; ringsync rsync -e pipe-rsh --rsync-path=ringsync "+strings.Join(words, " "))
				if problem := got.tree.diff(want.tree); problem != "" || got.code != want.code || !slices.Equal(got.lines, want.lines) {
					t.Fatalf("%s\nrsync printed:\n%s\nwe printed:\n%s", problem, theirs, ours)
				}
			})
		}
	}
}

func TestRsyncModeTimesOutOnlyWhenNothingHappens(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(b)
	b.sh("mkdir s; head -c 600K /dev/urandom > s/f")
	slow := b.start("ringsync rsync -a --timeout=3 --bwlimit=150 s/ d")
	fuse.Set(func(op faultfs.Op) faultfs.Fault {
		if op.Name == "write" && op.Offset == 0 {
			time.Sleep(4 * time.Second)
		}
		return faultfs.Fault{}
	})
	b.exits(30, "ringsync rsync -a --timeout=1 s/ "+fuse.Dir).has("io timeout after 1 seconds", `rsync error: timeout .*\(code 30\)`)
	slow.exits(0)
	b.exits(1, "ringsync rsync -a --stop-at=2001-01-01T00:00 s/ d").has("future")
	b.sh("ringsync rsync -a --stop-after=1 s/ d")
}
