package e2e

import (
	"strings"
	"testing"

	"ringsync/internal/bench/sshlab"
)

// withConfinedKey has a key that is confined to "root". Beside that lies "root-not", with a secret.
func (b *box) withConfinedKey(flags string) sshBox {
	far := b.withSSH(sshlab.Options{ForcedCommand: "ringsync serve --root " + b.path("root") + " " + flags})
	far.sh("mkdir -p s root root-not; echo 1 > s/f; echo secret > root-not/f; touch -r s/f root-not/f; ln -s ../root-not s/up; ln -s $PWD/root-not s/abs")
	return far
}

func TestSSHConfinedKeyWorksInside(t *testing.T) {
	t.Parallel()
	b := newBox(t).withConfinedKey("")
	b.sh("$SYNC --manifest sshlab:m s sshlab:one; ringsync verify --manifest root/m root/one")
	b.sh("$SYNC --link-dest ../one s $FAR/root/two; test root/one/f -ef root/two/f")
	b.sh("echo 22 > s/f; $SYNC --backup-dir ../old s 'sshlab:~/two'; cmp root/one/f root/old/f")
	b.sh("ringsync verify --strict s sshlab:two; $SYNC sshlab:one/../two back")
	b.expectCopy("s", "back")
	b.sh(`$SYNC --remote-path "touch $PWD/ran; ringsync" s sshlab:two; test ! -e ran`)
}

func TestSSHConfinedKeyStaysInside(t *testing.T) {
	forVariants(t, []string{"$PWD/root-not", "../root-not", "d/../../root-not", "up", "abs"}, func(local *box, outside string) {
		b := local.withConfinedKey("")
		b.sh("$SYNC s sshlab:; test -L root/up; mkdir root/d")
		fromDest := outside
		if !strings.HasPrefix(outside, "$") {
			fromDest = "../" + outside
		}
		for _, command := range []string{
			"$SYNC --delete s sshlab:" + outside + "/",
			"$SYNC --mkpath s sshlab:" + outside + "/new/d",
			"$SYNC sshlab:" + outside + "/ got",
			"$SYNC sshlab:" + outside + "/f got",
			"ringsync verify s sshlab:" + outside + "/",
			"ringsync verify sshlab:" + outside + "/missing s", // which does not tell what exists
			"$SYNC --backup-dir " + fromDest + " s sshlab:d",
			"$SYNC --link-dest " + fromDest + " s sshlab:d",
			"$SYNC --manifest sshlab:" + outside + "/m s sshlab:d",
		} {
			b.refuses(command).has("leads outside the directory")
		}
	})
}

func TestSSHConfinedKeyFollowsNoLinkBelowTheOperand(t *testing.T) {
	t.Parallel()
	b := newBox(t).withConfinedKey("")
	b.sh("$SYNC s sshlab:; ln -s ../root-not/f root/file; mkdir -p other/up; echo secret | tee other/up/f other/file; echo up/f > list")
	b.untouched("root-not", func() {
		b.refuses("$SYNC -L sshlab: got").has("-L could lead outside")
		b.refuses("ringsync verify -L sshlab: other").has("-L could lead outside")
		b.refuses("$SYNC sshlab:file got").has("leads outside")
		b.attempt("$SYNC --files-from list sshlab: listed")
		b.sh("$SYNC sshlab: got; mkdir -p listed; find got listed -type f -exec cat {} +").lacks("secret")
		b.exits(1, "ringsync verify -L other sshlab:").has("^differs file", "^differs up")
		b.sh("echo changed | tee other/up/f other/file; $SYNC other sshlab:; test ! -L root/up; cmp other/up/f root/up/f")
	})
}

func TestSSHReadOnlyKey(t *testing.T) {
	t.Parallel()
	b := newBox(t).withConfinedKey("--read-only")
	b.sh("cp -a s root/d")
	b.refuses("$SYNC s sshlab:new").has("may only read")
	b.refuses("$SYNC --delete --force-delete home sshlab:d").has("may only read")
	b.refuses("ringsync watch s sshlab:d").has("may only read")
	b.refuses("ringsync move sshlab:d got").has("may only read")
	b.refuses("$SYNC sshlab:../root-not got").has("leads outside")
	b.untouched("root", func() { b.sh("$SYNC sshlab:d back; ringsync verify s sshlab:d; ringsync verify sshlab:d s") })
	b.expectCopy("s", "back")
}
