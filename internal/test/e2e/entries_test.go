package e2e

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// everything makes a tree with every kind of entry that an ordinary user can.
const everything = `mkdir -p s/sub/deep s/empty s/sticky; cd s
	echo text > file; : > nothing; head -c 3000001 /dev/urandom > sub/big
	ln file sub/deep/hard; ln -s file link; ln -s /no/where dangling; ln link sub/link2; mkfifo fifo
	echo x > setid; chmod 6755 setid; chmod 1777 sticky; chmod 2750 sub; chmod 400 sub/big
	truncate -s 1M holes; echo data >> holes
	touch -d '1969-07-20 20:17:40.123456789' file; touch -h -d '2001-02-03 04:05:06.7' link
	chmod 555 sub/deep`

func TestEveryKindOfEntry(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.sh(everything)
		b.untouched("s", func() { b.sh("$SYNC s d").has("^synced 5 files ").lacks("warning") })
		b.expectCopy("s", "d")
		b.untouched("d", func() { b.sh("$SYNC -v s d").has(`\Asynced 0 files 0 bytes .* unchanged=6\n\z`) })
		b.sh("ringsync verify --strict s d")
	})
}

func TestAnyBytesInNames(t *testing.T) {
	t.Parallel()
	names := []string{"caf\xe9", "caf\u00e9", "cafe\u0301", "new\nline", "cr\r", "\x1b[31m", "-dash", `back\slash`, "\u202etxt", strings.Repeat("n", 255)}
	b := newBox(t)
	b.sh("mkdir s")
	for _, name := range names {
		b.sh("echo 1 > 's/" + name + "'")
	}
	const raw = "[\x1b\r\u202e\ufffd]|^line"
	b.sh("$SYNC -v --manifest m s d").count("^copy ", len(names)).lacks(raw)
	b.expectCopy("s", "d")
	b.sh("ringsync verify --strict --manifest m d").has("^verified 10 files")
	b.sh("cd s; find . -type f -print0 | $SYNC -0 --files-from - . ../listed")
	b.expectCopy("s", "listed")
	b.exits(1, "mkdir none; ringsync verify s none").count("^missing ", len(names)).lacks(raw)
	b.exits(1, "chmod 0 s/*; $SYNC s none").count("permission denied", len(names)).lacks(raw)
}

func TestDeepTreeWithFewDescriptors(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -m 777 s; echo top > s/top; mkdir s/wide; cd s/wide; for i in $(seq 300); do echo $i > $i; done")
		dir, err := os.OpenRoot(b.path("s"))
		testenv.Check(b, err)
		for range 150 { // 30,000 bytes of path, and more levels than descriptors
			name := strings.Repeat("d", 200)
			testenv.Check(b, dir.Mkdir(name, 0o755))
			testenv.Check(b, dir.WriteFile("f", []byte("x"), 0o644))
			next, err := dir.OpenRoot(name)
			testenv.Check(b, err)
			testenv.Check(b, dir.Close())
			dir = next
		}
		testenv.Check(b, dir.Close())
		b.sh("ulimit -n 128; $SYNC -j8 --verify --manifest m s d").has("^synced 451 files")
		b.sh("ulimit -n 40; ringsync verify s d; ringsync verify --manifest m d").count("^verified 451 files", 2)
		b.sh("find d -type f | wc -l").has("^451$")
		b.sh("ulimit -n 40; $SYNC --delete-excluded --exclude 'ddd*' --backup-dir ../kept s d; find kept -type f | wc -l").has(" deleted=299$", "^149$")
	})
}

func TestSpecialFilesDoNotHang(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; mkfifo s/fifo d/f; echo a > s/f")
	testenv.Check(b, unix.Mknod(b.path("s/socket"), unix.S_IFSOCK|0o644, 0))
	b.sh("$SYNC -c s d; test -p d/fifo; test -S d/socket; cmp s/f d/f; ringsync verify s d")
}

func TestReadOnlyDirectories(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/ro s/gone/ro; echo a > s/ro/a; echo a > s/gone/ro/a; chmod 555 s/ro s/gone/ro s; $SYNC s d")
	b.sh("chmod -R u+w s; mv s/ro/a s/ro/b; rm -r s/gone; chmod 555 s/ro s; chmod 0 d/gone; $SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestTypeChanges(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/dir s/empty; echo a > s/dir/f; echo b > s/file; $SYNC s d")
	b.sh("rm -r s/*; mkdir s/file; echo c > s/file/f; echo d > s/dir; echo e > s/empty")
	b.exits(1, "$SYNC s d").has("d/dir: a directory that is not empty")
	b.sh("test -f d/dir/f; test -f d/file/f; test -f d/empty; $SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/a; echo b > s/secret; echo c > s/z; chmod 0 s/secret")
	b.exits(1, "$SYNC --manifest m s d").has("open s/secret: permission denied", "^synced 2 files .* failed=1$", "manifest m was not written")
	b.sh("ls -A . d").lacks("secret|ringsync|^m$")
}
