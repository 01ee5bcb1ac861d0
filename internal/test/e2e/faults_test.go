package e2e

import (
	"bytes"
	"syscall"
	"testing"

	"ringsync/internal/front/cli"
	"ringsync/internal/test/faultfs"
)

// syncHere runs sync inside the test's process, which a sweep of thousands needs.
func (b *box) syncHere(args ...string) (int, string) {
	var out bytes.Buffer
	return cli.Main(append([]string{"ringsync", "sync", "--engine", b.engine}, args...), nil, &out, &out), out.String()
}

// withFUSE mounts a faulty filesystem at name in the box.
func withFUSE(t *testing.T, name string, test func(b *box, fuse *faultfs.FS)) {
	inEngines(t, testedEngines(), func(b *box) {
		fuse := faultfs.Mount(b)
		b.attach(name, fuse.Dir)
		test(b.asSelf(), fuse)
	})
}

func TestCloseOrFsyncFails(t *testing.T) {
	withFUSE(t, "d", func(b *box, fuse *faultfs.FS) {
		b.sh("mkdir s; echo old > d/f; touch -d @1600000000 d/f; echo new content > s/f")
		for request, flag := range map[string]string{"flush": "", "fsync": "--fsync"} {
			fuse.Set(faultfs.Always(request, faultfs.Fault{Errno: syscall.EIO}))
			b.exits(1, "$SYNC s d "+flag).has("d/f: input/output error", " failed=1$")
			fuse.Set(nil)
			b.sh("cat d/f; ls -A d").has(`\Aold\nf\n\z`)
		}
	})
}
