package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestFakeOwnersAreNeverLostInSilence(t *testing.T) {
	testenv.NeedTools(t, "rsync", "fakeroot")
	b := parallelBox(t)
	b.sh(`mkdir s; touch s/f; unset RINGSYNC_HANDOVER
		fakeroot sh -ec 'chown 1234:5 s/f; mknod s/null c 1 3; ringsync rsync -a s/ d; stat -c "%u %F" d/f d/null'`).has(`^1234 regular`, `^0 character`)

	b.exits(4, "fakeroot ringsync rsync -a s/ e").has("that fakeroot fakes")
	b.exits(2, "fakeroot ringsync sync s e").has("that fakeroot fakes")
	b.exits(2, "fakeroot ringsync verify s d").has("that fakeroot fakes")
	b.exits(2, "ringsync sync -e pipe-rsh --remote-path 'fakeroot ringsync' s far:e").has("that fakeroot fakes")
	b.sh("test ! -e e; fakeroot ringsync hash s").has(`/f$`)
}

// Timeshift draws its bar from the lines. The large file holds the run open.
func TestRsyncModePrintsAsItGoes(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir -p s/a ref; touch s/a/same; cp -a s/a ref; echo 1 > s/a/new; head -c 20M /dev/zero > s/large")
	for _, way := range []string{"s/ here", "-e pipe-rsh --rsync-path=ringsync s/ far:there"} {
		run := b.start("ringsync rsync -aii --bwlimit=1 --link-dest=../ref --log-file=log " + way + " > printed")
		await(t, "a directory's line, printed and logged", func() bool {
			printed, _ := os.ReadFile(b.path("printed"))
			logged, _ := os.ReadFile(b.path("log"))
			return strings.Contains(string(printed), " ./\n") && strings.Contains(string(logged), " ./\n")
		})
		testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
		run.exits(20)
		b.sh("rm printed log")
	}
}

func TestRsyncModeTakesWhatRsyncTakes(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := parallelBox(t)
	b.sameWords(`printf 'Icon[\r]\n*.o\n*\\\n' > s/.gitignore; touch s/a.c s/a.o s/Icon 's/Icon[' 's/]'
		printf '#!/bin/sh\nprintf "%%s|" "$1" "$2" "$3" > words; exit 255' > rsh; chmod +x rsh`,
		`$RSYNC -ai -f ':- .gitignore' s/ d; $RSYNC -ai --exclude-from=s/.gitignore s/ e; $RSYNC -ai -f '-! [a' s/ f
		$RSYNC -aiyy --fuzzy --no-fuzzy -B 2k --block-size=512 --debug=none,FUZZY0 s/ g
		$RSYNC -e "./rsh CORP\ann '#it''s' a\\ b" --rsync-path=ringsync s/a.c far:d 2>/dev/null || cat words`)
	b.exits(2, "ringsync sync --exclude-from w/s/.gitignore w/s copy").has("line 1.*carriage return")
}
