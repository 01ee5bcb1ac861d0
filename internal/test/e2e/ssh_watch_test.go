package e2e

import (
	"testing"

	"ringsync/internal/bench/sshlab"
)

func (b sshBox) watchOperands(operands string) *watching {
	b.sh(": > log")
	w := &watching{b.box, b.start("ringsync watch --delete --rescan 0 " + operands + " >> log 2>&1")}
	w.awaitLog("synced ")
	return w
}

func TestSSHWatchOfAFarSourceWithAReadOnlyKey(t *testing.T) {
	t.Parallel()
	b := newBox(t).withConfinedKey("--read-only")
	b.sh("mkdir -p root/s/a root/s/b; echo 1 | tee root/s/a/f root/s/b/f root/s/gone")
	b.refuses("ringsync watch sshlab:../root-not d").has("leads outside")
	w := b.watchOperands("sshlab:s d")
	logins := b.server.Logins()
	b.sh("rm d/b/f root/s/gone; mkdir root/s/a/new; echo 22 > root/s/a/new/f")
	w.until("cmp root/s/a/new/f d/a/new/f && test ! -e d/gone")
	b.sh("test ! -e d/b/f; $SYNC 'sshlab:~/s/' d/; test -f d/b/f") // only a sync has it look at the whole tree
	b.expectLogins(logins)

	b.server.Drop()
	w.awaitLog("is back")
	b.sh("echo 333 > root/s/b/f")
	w.until("cmp root/s/b/f d/b/f")

	b.server.Stall()
	b.server.Drop()
	b.sh("mv root/s root/old; mkdir root/s; echo 1 > root/s/other")
	b.server.Resume()
	w.process.exits(1)
	w.log().has("no longer the same directory")
	b.sh("test -f d/a/f")
	b.awaitNoFarProcess()
}

func TestSSHWatchCatchesUpOverItsOwnConnections(t *testing.T) {
	forVariants(t, []string{"s $FAR/d", "$FAR/s $FAR/d"}, func(local *box, operands string) {
		b := local.withSSH(sshlab.Options{})
		b.sh("mkdir s; echo 1 | tee s/f s/g")
		w := b.watchOperands(operands)
		logins := b.server.Logins()
		b.sh("echo 22 > s/f; rm s/g; $SYNC " + operands + "/; cmp s/f d/f; test ! -e d/g")
		b.expectLogins(logins)
		b.server.Drop()
		w.awaitLog("is back")
		b.sh("echo 333 > s/f")
		w.until("cmp s/f d/f")
		w.stop()
		b.awaitNoFarProcess()
	})
}
