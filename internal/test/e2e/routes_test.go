package e2e

import (
	"math/rand/v2"
	"os"
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// twoHosts gives scripts the hosts a and b, whose homes are the directories of those names. A key of
// each is confined by the flags in $KEY_a or $KEY_b, if that is set. The file "crossed" grows by all that a sends.
// If there is a file "drop", the next login is lost once the client has greeted.
func twoHosts(b *box) *box {
	const rsh = `#!/bin/sh
[ "$1" != -l ] || shift 2
host=$1; eval "key=\${KEY_$host:-}"
if [ -e drop ]; then rm drop; head -n 2 | ringsync serve; exit; fi
if [ "$host" = a ] && [ -e crossed ]; then (cd a; exec ringsync serve $key) | tee -a crossed; else cd "$host" && exec ringsync serve $key; fi
`
	b.env = append(b.env, "RINGSYNC_RSH=sh "+b.path("rsh"), "SCRIPT="+rsh)
	b.sh(`printf %s "$SCRIPT" > rsh; mkdir -p a/s/sub b; echo 1 > a/s/f; echo 2 > a/s/sub/g; ln a/s/f a/s/again; ln -s f a/s/link`)
	return b
}

func TestTwoFarOperands(t *testing.T) {
	b := twoHosts(parallelBox(t))
	b.sh("$SYNC -v --trust-source --manifest b:m a:s b:d; ringsync verify --manifest b/m b/d").has("^copy sub/g$", " sent=")
	b.expectCopy("a/s", "b/d")
	b.sh("echo 333 > a/s/f; echo x > a/s/private; rm a/s/sub/g")
	b.exits(1, "ringsync diff a:s b:d").has("sub/g", "private")
	b.exits(1, "ringsync verify a:s b:d").has("^differs f", "^missing private")
	b.sh("$SYNC --delete --exclude private a:s b:d; test ! -e b/d/private; test ! -e b/d/sub/g; cmp a/s/f b/d/f")
	b.sh("ringsync snapshot a:s b:snaps; cmp a/s/f b/snaps/latest/f")
	b.sh("cp -a a/s a/out; ringsync move --trust-source a:out b:in; test ! -e a/out/f")
	b.expectCopy("a/s", "b/in")

	b.sh("touch drop; echo 4444 > a/s/f; $SYNC a:s b:d; cmp a/s/f b/d/f").has("a: the connection closed; logging in again")

	b.refuses("$SYNC a:missing b:new").has("^ringsync: a: .*missing")
	b.refuses("$SYNC a:s b:no/parent").has("^ringsync: b: .*--mkpath")
	b.refuses("$SYNC --require-mount a:s a:s b:d").has("^ringsync: a: .*mount")
	b.refuses("$SYNC --backup-dir a:old a:s b:d").has("not on the destination's machine")
	b.refuses("$SYNC --delete a:s b:").has("b: has no path")
}

func TestSSHRelay(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	b.sh("mkdir s; echo 1 > s/f; $SYNC $FAR/s $FAR/d")
	b.expectCopy("s", "d")
	b.expectLogins(2)
	b.awaitNoFarProcess()
}

func TestTwoFarOperandsMayNotOverlap(t *testing.T) {
	forVariants(t, []string{"", "--root ."}, func(b *box, key string) {
		b = twoHosts(b)
		b.env = append(b.env, "KEY_a="+key)
		b.refuses("$SYNC --delete a:s a:s/").has("same directory")
		b.refuses("ringsync verify a:s a:s").has("same directory")
		b.refuses("$SYNC a:s a:s/sub").has("inside source")
		b.refuses("$SYNC --delete --force-delete a:s/sub a:s").has("inside destination")
		b.refuses("ringsync move a:s a:s")
		b.sh("$SYNC a:s a:d; cmp a/s/f a/d/f")
	})
}

func TestTwoFarOperandsKeepToTheirKeys(t *testing.T) {
	b := twoHosts(parallelBox(t))
	b.env = append(b.env, "KEY_a=--read-only --root s", "KEY_b=--root .")
	b.sh("$SYNC a: b:d; cmp a/s/f b/d/f")
	b.refuses("$SYNC a:.. b:d").has("^ringsync: a: .*leads outside")
	b.refuses("$SYNC a: b:../d").has("^ringsync: b: .*leads outside")
	b.refuses("ringsync move a: b:moved").has("^ringsync: a: .*may only read")
	b.refuses("$SYNC b:d a:new").has("^ringsync: a: .*may only read")
}

func TestAlsoFetchesAFarSourceOnce(t *testing.T) {
	b := twoHosts(parallelBox(t))
	content := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	b.sh(": > a/s/clip; : > crossed; truncate -s 3M a/s/sparse; echo end >> a/s/sparse")
	testenv.Check(b, os.WriteFile(b.path("a/s/clip"), content, 0o644))
	b.sh("$SYNC --trust-source a:s x --also y --also z").count(" dest=[xyz]$", 3)
	if crossed := int(b.sh("echo bytes=$(stat -c %s crossed)").number(`bytes=(\d+)`)); crossed < len(content)/2 || crossed > len(content)*5/4 {
		b.Errorf("%d bytes crossed for a source of %d", crossed, len(content))
	}
	b.sh("rm y/clip; echo new > a/s/new")
	b.exits(1, "$SYNC --trust-source a:s x --also y --also no/parent --also z --also b:d").has("not copied to no/parent")
	for _, dest := range []string{"x", "y", "z", "b/d"} {
		b.expectCopy("a/s", dest)
	}
}

func TestManifestOfAFarTree(t *testing.T) {
	b := twoHosts(parallelBox(t))
	b.sh(`echo 3 > "a/s/$(printf 'odd\n\377')"; chmod 600 a/s/f; touch -d '1 hour ago' a/s/f; ringsync hash a/s > want`)
	b.sh(`ringsync hash a:s | cmp - want; ringsync hash a:s -o m; cmp m want; ringsync hash a:s -o a:m; cmp a/m want`)
	b.sh(`test $(stat -c %a m) = 600; test "$(ringsync scan a:s)" = "$(ringsync scan a/s)"`)
	b.sh(`ringsync verify --strict --manifest m a:s; ringsync verify --manifest a:m a:s; ringsync verify --manifest - a:s < m`).count("^verified 4 files", 3)
	b.sh(`ringsync hash a:s -o m --exclude sub; cmp m want`) // it keeps the lines of what is still there

	b.sh(`touch drop; ringsync verify --manifest - a:s < m; touch drop; ringsync hash a:s | cmp - want`).count("logging in again", 2)

	b.sh(`echo 9 > a/s/f; touch -d '1 hour ago' a/s/f; mv a/s/sub/g a/s/h`)
	b.exits(1, "ringsync verify --manifest m a:s").has("^differs f", "^missing sub/g.*found at h")
	b.exits(1, "ringsync hash a:s -o m").has("damaged")
	b.sh("cmp m want; echo notes > notes")
	b.refuses("ringsync hash a:s -o notes").has("notes")
	b.refuses("ringsync hash a:missing -o new").has("^ringsync: a: .*missing")
	b.refuses("ringsync hash a:s -o b:/m").has("neither on this machine")
	b.refuses("ringsync verify --manifest missing a:s").has("--manifest missing: no such file")
}

func TestManifestOfAFarTreeKeepsToTheKey(t *testing.T) {
	b := twoHosts(parallelBox(t))
	b.env = append(b.env, "KEY_a=--read-only --root s", "KEY_b=--root .")
	b.sh("ln -s .. a/s/up; ringsync hash a: -o m; ringsync verify --strict --manifest m a:; ringsync scan a:sub; echo 1 > b/f; ringsync hash b:f -o b:m")
	for _, command := range []string{"hash a:..", "scan a:up", "verify --manifest m a:up", "verify --manifest a:../../m a:", "hash b: -o b:../new"} {
		b.refuses("ringsync " + command).has("leads outside")
	}
	b.refuses("ringsync hash -L a:").has("-L could lead outside")
	b.refuses("ringsync hash a: -o a:m").has("may only read")
}
