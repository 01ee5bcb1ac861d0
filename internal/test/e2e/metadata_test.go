package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func (b *box) setXattr(name, attr, value string) {
	b.Helper()
	if err := unix.Lsetxattr(b.path(name), attr, []byte(value), 0); err != nil {
		testenv.Skip(b, "needs extended attributes in the temporary directory: "+err.Error())
	}
}

func TestAttributesAndACLs(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "setfacl")
	b := newBox(t)
	b.sh("mkdir -p s/sub d; echo a > s/f; echo b > s/sub/plain; mkfifo s/p; setfacl -d -m u:7:rwx d")
	b.setXattr("s/f", "user.note", "\x00\xff")
	b.setXattr("s/sub", "user.empty", "")
	b.sh("setfacl -m u:5:r s/f s/p; setfacl -d -m g:6:rx s/sub; chmod u-w s/f; $SYNC --adopt-dst s d")
	b.expectCopy("s", "d") // and nothing was inherited from d

	b.sh("setfacl -b s/f s/p s/sub; chmod u+w s/f")
	b.setXattr("s/f", "user.note", "changed")
	b.sh("chmod u-w s/f; $SYNC s d").has("^synced 0 files")
	b.expectCopy("s", "d")
}

func TestRootKeepsOwnersDevicesAndCapabilities(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh(everything + "; mknod null c 1 3; chown -hR 12:34 .; chmod 6755 setid")
	const netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	b.setXattr("s/setid", "security.capability", netRaw)
	b.setXattr("s/dangling", "trusted.note", "x")
	b.sh("$SYNC s d")
	b.expectCopy("s", "d")
	b.sh("chown -hR 56:78 d; $SYNC s d").has("^synced 0 files")
	b.expectCopy("s", "d")
}

func TestOwnerThatCannotBeKept(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.asRoot().sh("mkdir s; echo a > s/f; echo b > s/g; chgrp 65534 s/g; chmod 6774 s/f s/g; mknod s/dev c 1 3")
	b.exits(1, "$SYNC s d").count("warning", 1).has("d/dev.*needs root")
	b.sh("stat -c %a d/f d/g").has(`\A744\n774\n`)
	b.sh("cp -al d snapshot; $SYNC -v --exclude dev s d").has(`\Asynced 0 files`)
}

func TestAttributesWithoutProc(t *testing.T) {
	testenv.NeedTools(t, "setfacl", "unshare")
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/p; echo a > s/p/f; chmod 700 s/p; setfacl -m u:5:rwx s/p s/p/f")
	b.sh(`unshare -m sh -ec 'mount -t tmpfs none /proc; $SYNC s d; $SYNC -v s d'`).lacks("repair")
	b.expectCopy("s", "d")
}

func TestDatesAndAttributesThatDoNotFit(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.attach("wide", testenv.NewDisk(b, "tmpfs").Dir)
	b.attach("narrow", testenv.NewDisk(b, "ext4").Dir)
	b.sh("cd wide; mkdir s; echo a | tee s/past s/future s/attr; touch -d '1500-01-01 0:0:0.5' s/past; touch -d '9000-01-01 0:0:0.5' s/future")
	b.setXattr("wide/s/attr", "user.large", strings.Repeat("x", 8000))
	b.sh("$SYNC wide/s wide/d").lacks("warning")
	b.expectCopy("wide/s", "wide/d")

	b.sh("$SYNC wide/s narrow/d").count("warning", 1).has(`\(mtime, xattrs\)`)
	b.sh("$SYNC wide/s narrow/d; $SYNC --link-dest ../d wide/s narrow/snap; $SYNC wide/s narrow/d").count("^synced 0 files", 3)
	b.sh("echo b > wide/s/future; touch -d 9001-01-01 wide/s/future; $SYNC wide/s narrow/d; cmp wide/s/future narrow/d/future")
}

func TestNothingIsMoreOpenThanItsSourceMeanwhile(t *testing.T) {
	withFUSE(t, "d", func(b *box, fuse *faultfs.FS) {
		b.sh("mkdir -p s/private d/private; chmod 700 s/private; echo a > s/private/open; echo b > s/secret; chmod 600 s/secret")
		var exposed []string
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			entries, _ := os.ReadDir(fuse.Backing)
			inside, _ := os.ReadDir(fuse.Backing + "/private")
			inside = slices.DeleteFunc(inside, func(e os.DirEntry) bool { // an empty one only probes the filesystem
				info, err := e.Info()
				return err != nil || isTemporary(e.Name()) && info.Size() == 0
			})
			for _, e := range entries {
				if info, err := e.Info(); err == nil && info.Mode()&0o077 != 0 && (e.IsDir() && len(inside) > 0 || !e.IsDir() && info.Size() > 0) {
					exposed = append(exposed, fmt.Sprint(op, e.Name(), info.Mode()))
				}
			}
			return faultfs.Fault{}
		})
		b.sh("$SYNC s d")
		if fuse.Set(nil); len(exposed) > 0 {
			b.Errorf("exposed: %v", exposed)
		}
	})
}
