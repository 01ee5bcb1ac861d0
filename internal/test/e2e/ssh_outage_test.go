package e2e

import (
	"os"
	"syscall"
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// interruptSync disturbs a sync in the middle of a file that would take minutes, and checks what that leaves.
func interruptSync(t *testing.T, flags string, disturb func(b sshBox, run *running)) {
	forVariants(t, bothWays(), func(local *box, operands string) {
		b := local.withSSH(sshlab.Options{})
		b.sh("mkdir s d tmp; echo new > s/small; head -c 3M /dev/urandom > s/large; echo old | tee d/large d/extra; touch -d @1 d/large")
		old, fresh := b.treeState("d"), b.treeState("s")
		run := b.start("env XDG_RUNTIME_DIR=$PWD/tmp $SYNC --delete --bwlimit 20K " + flags + " " + operands)
		await(b.T, "content to cross", func() bool {
			up, down := b.server.Bytes()
			return max(up, down) > 20_000 && isCopying(append(run.processes(), b.farProcesses()...))
		})
		disturb(b, run)
		b.awaitNoFarProcess()
		b.expectInterrupted("d", old, fresh)
		if run.ProcessState.Exited() {
			b.sh("ls -A tmp").lacks(".")
		}
		b.server.Resume()
		b.sh("$SYNC --delete " + operands)
		b.expectCopy("s", "d")
	})
}

func TestSSHLinkDrops(t *testing.T) {
	interruptSync(t, "--retries 0", func(b sshBox, run *running) {
		b.server.Drop()
		run.exits(1).has("^ringsync: sshlab: the connection closed.*running again")
	})
}

// The far end hears no hang-up either, so it must give up by itself.
func TestSSHLinkStalls(t *testing.T) {
	interruptSync(t, "--timeout 5 --retries 0", func(b sshBox, run *running) {
		b.server.Stall()
		run.exits(1).has("^ringsync: sshlab: nothing came")
	})
}

func TestSSHClientIsInterrupted(t *testing.T) {
	interruptSync(t, "", func(_ sshBox, run *running) {
		run.stopWith(syscall.SIGINT, "sync").has("stopped by a signal")
	})
}

// Ctrl-C reaches ssh too.
func TestSSHClientAndSSHAreInterrupted(t *testing.T) {
	interruptSync(t, "", func(b sshBox, run *running) {
		testenv.Check(b, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
		run.exits(130).has("stopped by a signal")
	})
}

func TestSSHClientIsKilled(t *testing.T) {
	interruptSync(t, "", func(b sshBox, run *running) {
		testenv.Check(b, run.Process.Signal(os.Kill))
		run.exits(-1)
	})
}

func TestSSHLoginStalls(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	b.sh("mkdir s")
	b.server.Stall()
	b.untouched(".", func() { b.start("$SYNC --timeout 0.5 s $FAR/d").exits(1).has("sshlab: no answer came") })
}

func TestSSHWatchReconnects(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	b.sh("mkdir s; echo 1 | tee s/f s/gone")
	w := b.watch("--delete --rescan 0 --bwlimit 100K")
	for _, edit := range []string{"echo 22 > s/f", "mkdir s/sub; echo 3 > s/sub/g"} {
		b.sh(edit)
		w.converges()
	}
	b.expectLogins(1)

	b.sh("rm d/f")
	b.server.Drop() // between two rounds, after which the whole tree is looked at
	w.awaitLog("is back")
	w.converges()
	b.sh("rm s/gone; echo 444 > s/sub/g")
	w.converges()

	b.sh("head -c 3M /dev/urandom > slow; mv slow s")
	await(t, "a copy to start", func() bool { return isCopying(b.farProcesses()) })
	b.server.Stall() // so that the edits are made while there is no link
	b.server.Drop()
	b.sh("rm s/slow; mv s/sub s/moved")
	w.awaitLog("trying again")
	b.server.Resume()
	w.converges()
	logins := b.server.Logins()
	b.sh("echo 5 > s/last")
	w.converges()
	b.expectLogins(logins)
	w.stop().has(`^synced .* sent=\d+ received=\d+$`)
	b.awaitNoFarProcess()
}

// A stopped client is to the far end what a lost link is.
func TestPipeSnapshotOfASilentClientGivesWay(t *testing.T) {
	forVariants(t, []string{"-e pipe-rsh --remote-path 'exec ringsync' s far:d", "--prune --keep-last 1 d"}, func(b *box, next string) {
		b.sh("mkdir s; head -c 3M /dev/urandom > s/f")
		b.sh("mv s/f f; echo > s/g; ringsync snapshot -e pipe-rsh --remote-path 'exec ringsync' s far:d; mv f s")
		first := b.start("ringsync snapshot -e pipe-rsh --remote-path 'exec ringsync' --bwlimit 20K --timeout 0 s far:d")
		await(b.T, "content to cross", func() bool { return b.command("test -e d/*/.*.partial").Run() == nil })
		testenv.Check(b, first.Process.Signal(syscall.SIGSTOP))
		b.sh("ringsync snapshot " + next)
		first.kill()
		first.exits(-1)
	})
}
