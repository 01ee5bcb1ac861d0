package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

const farTrees = `mkdir -p s/sub/deep s/empty t/sub d/sub ref tmp
	echo newer > s/f; echo deep > s/sub/g; echo obj > s/x.o; echo obj > s/sub/keep.o; echo other > t/f; echo h > t/sub/h; echo u > t/u
	ln -s f s/link; ln -s sub s/dirlink; ln -s ../t/u s/out; ln s/sub/g s/hard; mkfifo s/pipe; chmod 750 s/empty
	echo '+ keep.o' > s/sub/.rsync-filter; printf 'sub/g\nmissing\nf\n' > list; printf -- '- *.o\nP extra\n' > rules
	echo old > d/f; echo bbb > d/x.o; touch d/extra d/sub/extra file; cp s/sub/g ref/hard; cp s/f ref/f; ln -s nowhere dangling
	find . -exec touch -h -d @1000000000 {} +`

// rsyncBy returns a script that runs a local command line here, as a push or as a pull.
func rsyncBy(way, args string) string {
	return `set -f; by() {
		way=$1 left=$(($# - 1)) before=; shift
		for word; do
			shift; left=$((left - 1))
			case $way,$left,$before,$word in *,-f,*|*,-T,*|*,*,*,-*) ;; push,0,*|pull,[1-9]*) word=far:$word ;; esac
			set -- "$@" "$word"; before=$word
		done
		ringsync rsync --outbuf=B -e pipe-rsh --rsync-path=ringsync "$@"
	}; by ` + way + " " + args
}

func TestRsyncModeIsTheSameHereAndFarOnRandomTrees(t *testing.T) {
	seeded(t, 15)
	b := newBox(t)
	rapid.Check(t, func(t *rapid.T) {
		c := drawTrial(t)
		run := func(way string) result {
			b.sh("chmod -fR u+rwx w || true; rm -rf w")
			c.world.build(b, b.path("w"))
			r, _ := b.runIn("w", rsyncBy(way, c.args))
			for i, line := range r.lines {
				r.lines[i] = strings.Replace(line, "<f", ">f", 1)
			}
			return r
		}
		want := run("here")
		for _, way := range []string{"push", "pull"} {
			got := run(way)
			if diff := got.tree.diff(want.tree); (diff != "" || got.code != want.code || !slices.Equal(got.lines, want.lines)) && !got.says("may not make the destination") {
				t.Fatalf("%s of %s: exit code %d, want %d\n%s\n%s\nhere:\n%s\nin:\n%v", way, c.args, got.code, want.code, diff, got.said, want.said, c.world)
			}
		}
	})
}

// TestRsyncModeIsTheSameHereAndFar compares the exit code, the output and every tree.
func TestRsyncModeIsTheSameHereAndFar(t *testing.T) {
	timing := regexp.MustCompile(`(?m)^.*bytes/sec$`)
	for args, code := range map[string]int{
		"-ai --delete --max-delete=0 s/ d/":                  25,
		"-aiH --inplace -b --backup-dir=old s/ d/":           0,
		"-ai -b --suffix=.bak --delete-after s/ d":           0,
		"-ai -F -f -_*.o -f P_extra --delete s/ d":           0,
		"-ai -f ._rules --delete-excluded -C s/ d":           0,
		"-av --stats --delete s/ t/ missing file d":          23,
		"-aiR s/./sub/g t/sub d":                             0,
		"-aiR --no-implied-dirs s/dirlink/g d":               0,
		"-ai --files-from=list s d":                          23,
		"-aim --copy-unsafe-links -k s new":                  0,
		"-ai --safe-links --chmod=Fg+w -US s/ new":           0,
		"-ai --link-dest=../ref --delay-updates s/ new":      0,
		"-ai --compare-dest=../ref --compare-dest=no s/ new": 0,
		"-ai --copy-dest=../ref -T ../tmp s/ new":            0,
		"-aO --remove-source-files s/ t/ d":                  23,
		"-ti --remove-source-files s/f renamed":              0,
		"-ti s/f s/sub d":                                    0,
		"-ai s/empty new":                                    0,
		"-ai s/pipe new":                                     0,
		"-ai --mkpath s/f a/b/c":                             0,
		"-a --list-only s/ t/u d":                            0,
		"-a missing new/":                                    23,
		"-a s/ file":                                         3,
		"-a s/ no/such/d":                                    11,
		"-a s/f no/such":                                     3,
		"-a s/ dangling":                                     11,
		"-a -T nowhere s/ d":                                 1,
		"-a --chown=no-such-user s/ d":                       4,
		"-ai s/ t/ .":                                        0,
		"-a s/ . new":                                        3,
		"-aR s/../t d":                                       1,
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			var want string
			for _, way := range []string{"here", "push", "pull"} {
				got := b.exits(code, "mkdir "+way+"; cd "+way+"; "+farTrees+`
					`+rsyncBy(way, args)+` > ../said 2>&1 || code=$?
					sed "s|$PWD/||g" ../said; find . -printf '%p %y %m %n %l\n' -type f -printf '%p %s %T@\n' | sort; exit ${code:-0}`).text
				if got = timing.ReplaceAllString(got, ""); way == "push" {
					got = strings.ReplaceAll("\n"+got, "\n<f", "\n>f")[1:]
				}
				if way == "here" {
					want = got
				} else if got != want {
					t.Errorf("as a %s:\n%s\nhere:\n%s", way, got, want)
				}
			}
		})
	}
}

func TestRsyncModeLetsNoServerMakeTheDestinationASymlink(t *testing.T) {
	b := newBox(t)
	b.sh("ln -s elsewhere link; ringsync rsync -a -e pipe-rsh --rsync-path=ringsync link far:pushed; test -L pushed")
	b.exits(4, "ringsync rsync -a -e pipe-rsh --rsync-path=ringsync far:link pulled").has("may not make the destination")
	b.sh("test ! -L pulled")
}

func TestRsyncModeKeepsToAConfinedKey(t *testing.T) {
	b := newBox(t)
	b.sh(`mkdir -p s root/a root/empty outside; echo 1 | tee s/f root/a/g; echo secret > outside/f; ln -s ../outside root/up; echo up/f > list
		printf '#!/bin/sh\nexec ringsync serve --root %s/root $LIMIT\n' "$PWD" > rsh; chmod +x rsh`)
	const rsync = "ringsync rsync -e ./rsh --rsync-path=ringsync -a "
	b.sh(rsync + "s/ far:d; " + rsync + "far:a/ far:d/ both; " + rsync + "far:empty new; cmp s/f both/f; cmp s/f both/g; test -d new")
	b.untouched("outside", func() {
		for _, args := range []string{
			"far:up/ got", "-R far:up/f got", "--files-from=list far: got", "-k far: got", "--copy-unsafe-links far: got", "-F far: got",
			"-F s/ far:d", "s/ far:up/", "-T ../up s/ far:d", "--copy-dest=../up s/ far:d", "--partial-dir=$PWD/outside s/ far:d",
		} {
			b.exits(3, rsync+args).has("this key is confined to")
		}
	})
	b.exits(3, "LIMIT=--read-only "+rsync+"--remove-source-files far:a/ got").has("may only read")
	b.sh("test ! -e got; " + rsync + "--remove-source-files far:a/ got; test -f got/g -a ! -e root/a/g")
}

func TestRsyncModeChecksEachSourceAgainstADestinationWithAnotherName(t *testing.T) {
	testenv.NeedTools(t, "unshare")
	b := newBox(t).asRoot()
	b.sh(`mkdir -p data/photos volume first second contained; echo precious > data/photos/photos; touch first/a second/b
		echo 'mount --bind data volume; mount -t tmpfs none data; exec ringsync "$@"' > contained/ringsync`)
	const rsync = "ringsync rsync -a --delete -e pipe-rsh --rsync-path='unshare -m sh contained/ringsync' "
	for operands, refusal := range map[string]string{
		"first/ data/photos/ far:volume":         "is inside destination",
		"first/ second/ data/photos/ far:volume": "is inside destination",
		"far:first/ far:volume/photos/ data":     "is inside destination",
		"first/ data/ far:volume":                "are the same directory",
		"first/ data/ far:volume/photos":         "is inside source",
	} {
		b.untouched("data", func() { b.exits(3, rsync+operands).has(refusal) })
	}
	b.sh(rsync + "first/ data/photos/ far:volume/copy; cmp data/photos/photos data/copy/photos")
}
