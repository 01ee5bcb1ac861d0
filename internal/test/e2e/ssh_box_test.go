package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// sshBox is a box with an OpenSSH server of its own. In its scripts, $FAR is the box as a remote operand.
type sshBox struct {
	*box
	server *sshlab.Server
}

// withSSH gives the server's sessions "home" and "cache" in the box. sshd runs nothing for an account without a shell.
func (b *box) withSSH(opts sshlab.Options) sshBox {
	b = b.asSelf()
	b.sh("mkdir home")
	opts.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "HOME=" + b.path("home"), "XDG_CACHE_HOME=" + b.path("cache")}, opts.Env...)
	server := testenv.NewSSH(b, opts)
	const cheapLogin = " -o KexAlgorithms=curve25519-sha256"
	b.env = []string{"RINGSYNC_RSH=" + server.Rsh() + cheapLogin, "FAR=" + server.Host + ":" + b.dir}
	return sshBox{b, server}
}

// bothWays are the operands of a push and of a pull.
func bothWays() []string { return []string{"s $FAR/d", "$FAR/s d"} }

// farProcesses returns what the server's sessions have started.
func (b sshBox) farProcesses() []int {
	return livingProcesses(func(pid int) bool {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return slices.Contains(strings.Split(string(environment), "\x00"), "HOME="+b.path("home"))
	})
}

func (b sshBox) awaitNoFarProcess() {
	b.Helper()
	await(b.T, "the far processes to end", func() bool { return len(b.farProcesses()) == 0 })
}

// traffic returns the bytes that have gone to the server and come from it, once all connections have ended.
func (b sshBox) traffic() (up, down int64) {
	testenv.Check(b, b.server.AwaitIdle(b.Context()))
	return b.server.Bytes()
}

func (b sshBox) expectLogins(want int) {
	b.Helper()
	if got := b.server.Logins(); got != want {
		b.Fatalf("%d logins, want %d", got, want)
	}
}

// watch pushes s to d.
func (b sshBox) watch(flags string) *watching {
	b.sh(": > log")
	w := &watching{b.box, b.start("ringsync watch s $FAR/d " + flags + " >> log 2>&1")}
	w.awaitLog("synced ")
	return w
}
