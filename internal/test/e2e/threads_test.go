package e2e

import (
	"fmt"
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

// underThreadLimit checks that commands work or are refused, as works says.
// The prefix puts one command under the limit.
func (b *box) underThreadLimit(prefix string, works bool) {
	b.Helper()
	b.sh("chmod 777 .; rm -rf s d; mkdir s; for d in 1 2 3 4 5 6 7 8; do mkdir s/$d; for f in 1 2 3 4; do head -c 99K /dev/urandom > s/$d/$f; done; done")
	prefix = "GOMAXPROCS=2 " + prefix + " ringsync "
	b.sh(prefix + "--version")
	if !works {
		for command, code := range map[string]int{"sync s d": 2, "watch s d": 2, "scan s": 2, "bench s": 2, "lab net": 2, "rsync -a s/ d/": 14} {
			b.exits(code, prefix+command).has("too few threads").lacks("goroutine")
		}
		b.sh("test ! -e d")
		return
	}
	for _, command := range []string{"sync --engine " + b.engine + " -j 64 --verify s d", "rsync -a s/ d/"} {
		b.sh("rm -rf d; " + prefix + command + "; " + prefix + "verify -j 64 s d; " + prefix + "scan -j 64 d").has("^verified 32 files")
	}
}

func TestUserThreadLimit(t *testing.T) {
	testenv.NeedTools(t, "setpriv", "prlimit")
	testenv.NeedRing(t)
	t.Parallel()
	b := newBox(t).asRoot()
	b.engine = "uring"
	// The limit counts all of a user's processes, so this user must have no others.
	user := fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups ", 1_000_000+os.Getpid())
	limited := func(threads int) string { return fmt.Sprint(user, "prlimit --nproc=", threads) }
	b.underThreadLimit(limited(8), false)
	b.underThreadLimit(limited(14), true)
	b.underThreadLimit(limited(40), true)
	b.sh("prlimit --nproc=8 ringsync scan s") // it does not bind root

	for range 12 {
		other := b.start(user + "sleep 120")
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		await(t, "a process of that user", func() bool {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", other.Process.Pid))
			return string(name) == "sleep\n"
		})
	}
	b.underThreadLimit(limited(20), false)
	b.underThreadLimit(limited(28), true)
}

func TestCgroupThreadLimit(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	hierarchy := "/sys/fs/cgroup/pids" // in version 1
	if _, err := os.Stat(hierarchy); err != nil {
		hierarchy = "/sys/fs/cgroup"
	}
	group, err := os.MkdirTemp(hierarchy, "ringsync-test-")
	if err == nil {
		defer func() { _, _ = os.Remove(group+"/inner"), os.Remove(group) }()
		_, err = os.Stat(group + "/pids.max")
	}
	if err != nil {
		testenv.Skip(t, "needs a cgroup with a limit on processes: "+err.Error())
	}
	testenv.Check(t, os.Mkdir(group+"/inner", 0o755))
	for limit, works := range map[string]bool{"8": false, "14": true} {
		testenv.Check(t, os.WriteFile(group+"/pids.max", []byte(limit), 0))
		b.underThreadLimit(`sh -c 'echo $$ > `+group+`/inner/cgroup.procs; exec "$@"' sh`, works)
	}
}
