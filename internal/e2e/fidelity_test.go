package e2e

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/testenv"
)

// everything makes a tree with every kind of entry that an ordinary user can.
const everything = `mkdir -p s/sub/deep s/empty s/sticky; cd s
	echo text > file; : > nothing; head -c 3000001 /dev/urandom > sub/big
	ln file sub/deep/hard; ln -s file link; ln -s /no/where dangling; ln link sub/link2; mkfifo fifo
	echo x > setid; chmod 6755 setid; chmod 1777 sticky; chmod 2750 sub; chmod 400 sub/big
	truncate -s 1M holes; echo data >> holes
	touch -d '1969-07-20 20:17:40.123456789' file; touch -h -d '2001-02-03 04:05:06.7' link
	chmod 555 sub/deep`

func (b *box) setXattr(name, attr, value string) {
	b.Helper()
	if err := unix.Lsetxattr(b.path(name), attr, []byte(value), 0); err != nil {
		testenv.Skip(b, "needs extended attributes in the temporary directory: "+err.Error())
	}
}

func TestEveryKindOfEntry(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(everything)
		b.untouched("s", func() { b.sh("$SYNC s d").has("^synced 5 files ").lacks("warning") })
		b.expectCopy("s", "d")
		b.untouched("d", func() { b.sh("$SYNC -v s d").has(`\Asynced 0 files 0 bytes .* unchanged=6\n\z`) })
		b.sh("ringsync verify --strict s d")
	})
}

func TestAttributesAndACLs(t *testing.T) {
	testenv.NeedTools(t, "setfacl")
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/sub d; echo a > s/f; echo b > s/sub/plain; mkfifo s/p; setfacl -d -m u:7:rwx d")
		b.setXattr("s/f", "user.note", "\x00\xff")
		b.setXattr("s/sub", "user.empty", "")
		b.sh("setfacl -m u:5:r s/f s/p; setfacl -d -m g:6:rx s/sub; chmod u-w s/f; $SYNC s d")
		b.expectCopy("s", "d") // and nothing was inherited from d

		b.sh("setfacl -b s/f s/p s/sub; chmod u+w s/f")
		b.setXattr("s/f", "user.note", "changed")
		b.sh("chmod u-w s/f; $SYNC s d").has("^synced 0 files")
		b.expectCopy("s", "d")
	})
}

func TestRootKeepsOwnersDevicesAndCapabilities(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b = b.asRoot()
		b.sh(everything + "; mknod null c 1 3; chown -hR 12:34 .; chmod 6755 setid")
		const netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		b.setXattr("s/setid", "security.capability", netRaw)
		b.setXattr("s/dangling", "trusted.note", "x")
		b.sh("$SYNC s d")
		b.expectCopy("s", "d")
		b.sh("chown -hR 56:78 d; $SYNC s d").has("^synced 0 files")
		b.expectCopy("s", "d")
	})
}

func TestOwnerThatCannotBeKept(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.asRoot().sh("mkdir s; echo a > s/f; echo b > s/g; chgrp 65534 s/g; chmod 6774 s/f s/g; mknod s/dev c 1 3")
		b.exits(1, "$SYNC s d").count("warning", 1).has("d/dev.*needs root")
		b.sh("stat -c %a d/f d/g").has(`\A744\n774\n`)
		b.sh("cp -al d snapshot; $SYNC -v --exclude dev s d").has(`\Asynced 0 files`)
	})
}

func TestHardLinksFarApart(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(`mkdir s; echo a > s/f; echo b > outside
			for i in $(seq 30); do mkdir -p s/$i/x; ln s/f s/$i/x/f; ln outside s/$i/g; done`)
		b.sh("$SYNC -j8 s d").has("^synced 2 files .* linked=59$")
		b.expectCopy("s", "d")
		b.sh("ln s/f s/0first; chmod 600 s/f; $SYNC s d").has("^synced 0 files")
		b.expectCopy("s", "d")
	})
}

func TestBrokenHardLinksAreSeparated(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		for _, replace := range []string{"echo other > s/b", "cp -p s/a s/b"} {
			b.sh("rm -rf s d; mkdir s; echo a > s/a; ln s/a s/b; $SYNC s d; rm s/b; " + replace + "; $SYNC s d")
			b.expectCopy("s", "d")
		}
	})
}

func TestChangeWithinOneSecond(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; echo a > s/f; touch -d @1600000000 s/f; $SYNC s d; echo b > s/f; touch -d @1600000000.5 s/f; $SYNC s d")
		b.expectCopy("s", "d")
	})
}

func TestHolesStayHoles(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; truncate -s 4M s/f s/all; echo text >> s/f; truncate -s +4M s/f")
		for _, flags := range []string{"", "--direct", "--verify"} {
			b.sh("rm -rf d; $SYNC s d " + flags + "; test $(du -sk d | cut -f1) -lt 200")
			b.expectCopy("s", "d")
		}
	})
}

func TestAnyBytesInNames(t *testing.T) {
	names := []string{"caf\xe9", "caf\u00e9", "cafe\u0301", "new\nline", "cr\r", "\x1b[31m", "-dash", `back\slash`, "\u202etxt", strings.Repeat("n", 255)}
	inEveryEngine(t, func(b *box) {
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
	})
}

func TestDeepTreeWithFewDescriptors(t *testing.T) {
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
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s d; mkfifo s/fifo d/f; echo a > s/f")
		testenv.Check(b, unix.Mknod(b.path("s/socket"), unix.S_IFSOCK|0o644, 0))
		b.sh("$SYNC -c s d; test -p d/fifo; test -S d/socket; cmp s/f d/f; ringsync verify s d")
	})
}

func TestSymlinkInDestinationIsNotFollowed(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/sub d outside; echo new > s/sub/f; echo new > s/g; echo old > outside/f; ln -s ../outside d/sub; ln -s ../outside/f d/g; ln -s ../outside d/extra")
		b.untouched("outside", func() { b.sh("$SYNC --delete s d") })
		b.expectCopy("s", "d")
	})
}

func TestFilesThatMisstateTheirSize(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(`mkdir s; ln -s /proc/version s/proc; ln -s /sys/devices/system/cpu/online s/sys
			for flags in '' --verify --direct; do
				rm -rf d; $SYNC -L $flags s d; cat s/proc | cmp - d/proc; cat s/sys | cmp - d/sys; ringsync verify -L s d
			done`)
	})
}

func TestFollowingLinksReportsLoops(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir -p s/sub d/x; echo a > s/sub/f; ln -s .. s/sub/up; ln -s ../d/x s/x; ln -s self s/self")
		b.exits(1, "$SYNC -L s d").has("s/sub/up: leads back", "s/x: leads into the destination", "s/self: too many levels", "^synced 1 files")
	})
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s; echo a > s/a; echo b > s/secret; echo c > s/z; chmod 0 s/secret")
		b.exits(1, "$SYNC --manifest m s d").has("open s/secret: permission denied", "^synced 2 files .* failed=1$", "manifest m was not written")
		b.sh("ls -A . d").lacks("secret|ringsync|^m$")
	})
}

func TestVerifyFindsOneFlippedBit(t *testing.T) {
	b := newBox(t)
	b.sh(`mkdir s; head -c 3000000 /dev/zero > s/f; $SYNC s d
		printf '\001' | dd of=d/f bs=1 seek=2999999 conv=notrunc; touch -r s/f d/f`)
	b.exits(1, "ringsync verify s d").has("^differs f: content$")
	b.exits(1, "ringsync verify --direct s d").has("^differs f: content$")
	b.sh("$SYNC s d").has("^synced 0 files")
	b.sh("$SYNC -c s d").has("^synced 1 files")
	b.sh("ringsync verify s d")
}

func TestStrictVerifySeesHardLinks(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; echo a > s/a; ln s/a s/b; cp -a --no-preserve=links s d; ringsync verify s d")
	b.exits(1, "ringsync verify --strict s d").has("hard links")
	b.exits(1, "ringsync verify --strict d s").has("hard links")
}

func TestJoiningLinksKeepsTheRightFile(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; echo A > s/a; echo B > s/b; touch -d @1600000000 s/a s/b; $SYNC s d; ln -f s/b s/a; $SYNC s d")
	b.expectCopy("s", "d")
}

func TestLinkBrokenDuringTheRun(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; echo v1 > s/a; ln s/a s/b; ln s/a outside; mkdir s/sub; head -c 1000000 /dev/urandom > s/sub/slow")
	run := b.start("$SYNC -j1 --bwlimit 1M --reflink=never s d")
	run.awaitCopying()
	b.sh("echo b > new; mv new s/b; echo a > s/a")
	run.exits(0)
	b.sh("cat d/b").has(`\A(b|v1)\n`)
}

func TestAttributesWithoutProc(t *testing.T) {
	testenv.NeedTools(t, "setfacl", "unshare")
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/p; echo a > s/p/f; chmod 700 s/p; setfacl -m u:5:rwx s/p s/p/f")
	b.sh(`unshare -m sh -ec 'mount -t tmpfs none /proc; $SYNC s d; $SYNC -v s d'`).lacks("repair")
	b.expectCopy("s", "d")
}
