package e2e

import (
	"sync/atomic"
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
)

const card = `mkdir -p s/dcim; for i in $(seq 1 30); do head -c 3000 /dev/urandom > s/dcim/$i; done; head -c 2M /dev/urandom > s/clip
	truncate -s 3M s/sparse; echo end >> s/sparse; ln s/clip s/again; ln -s clip s/link; : > s/empty; `

func TestAlsoReadsTheSourceOnce(t *testing.T) {
	inEngines(t, []string{"auto", "uring"}, func(b *box) {
		b = b.asSelf()
		fuse := faultfs.Mount(b)
		b.attach("s", fuse.Backing)
		b.attach("card", fuse.Dir)
		b.sh(card + "rm s/sparse s/again")
		var reads atomic.Int64
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			if op.Name == "read" && op.Offset == 0 {
				reads.Add(1)
			}
			return faultfs.Fault{}
		})
		for _, flags := range []string{"", "--verify"} { // the second finds the copies, and only hashes
			b.sh("$SYNC card alone " + flags)
			alone := reads.Swap(0)
			b.sh("$SYNC card a --also b --also c "+flags).count(" dest=[abc]$", 3)
			if together := reads.Swap(0); alone < 31 || together > alone*3/2 { // FUSE forgets what it has cached at each open
				b.Fatalf("with %q, files were read %d times for one destination, and %d for three", flags, alone, together)
			}
		}
		for _, dest := range []string{"a", "b", "c"} {
			b.expectCopy("s", dest)
		}
	})
}

func TestAlsoGivesEachDestinationItsOwnResult(t *testing.T) {
	b := parallelBox(t)
	b.withRoom("small", "1m")
	b.sh(card)
	b.exits(1, overPipe+"--verify s small/d --also b --also unmounted/d --also far:c").
		has("failed=2 dest=small/d$", "verified=34.* dest=b$", "not copied to unmounted/d: .*--mkpath", "verified=34 sent=.* dest=far:c$")
	b.expectCopy("s", "b")
	b.expectCopy("s", "c")
	b.sh("echo new > s/new; $SYNC -v s b --also c").has("^copy b/new$", "^copy c/new$")
	b.sh("rm s/new; $SYNC --json --delete s b --also c").has(`"delete","path":"new","dest":"c"`, `"deleted":1,.*"dest":"b"}`)
	for _, operands := range []string{"x --also x", "x --also x/y", "b --also ./b/", "x --also y --backup-dir ../old", "x --also y --manifest y/m", "no/x --also no/y"} {
		b.exits(2, "$SYNC s "+operands)
	}
	b.sh("test ! -e x; test ! -e y")
}

func TestAlsoDoesNotPassOnABadCopy(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(b)
	b.sh(card)
	for _, rule := range []func(faultfs.Op) faultfs.Fault{
		faultfs.Always("write", faultfs.Fault{Corrupt: true}), faultfs.Always("read", faultfs.Fault{Errno: syscall.EIO}),
	} {
		b.sh("rm -rf good " + fuse.Backing + "/d")
		fuse.Set(rule)
		b.exits(1, "$SYNC --verify s "+fuse.Dir+"/d --also good").has(`verified=34 dest=good$`)
		fuse.Set(nil)
		b.expectCopy("s", "good")
	}
}

func TestAlsoKeepsEveryCopyOfADamagedSource(t *testing.T) {
	b := parallelBox(t)
	const command = "$SYNC --verify --hash sha256 --manifest a/sums s a --also b"
	b.sh(card + command + "; cmp a/sums b/sums; rm b/sums")
	b.sh(scribble + "scribble s/dcim/7 0; truncate -s 3000 s/dcim/7; touch -r a/dcim/7 s/dcim/7")
	b.exits(1, command).count("the source looks damaged", 1).count("failed=1", 2)
	b.sh("ringsync verify --manifest a/sums a; ringsync verify --manifest a/sums b")
}

func TestAlsoAndDiffFollowGitignore(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; echo x > s/built; echo built > s/.gitignore; $SYNC --gitignore s a --also b; test ! -e a/built; test ! -e b/built; ringsync diff --gitignore s b")
	b.exits(1, "ringsync diff s b").has("^new +built")
}
