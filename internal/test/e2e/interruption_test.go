package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// beforeAndAfter makes "old" and "new". Between them lies each kind of change.
const beforeAndAfter = `mkdir -p old/a old/gone old/to-file; for f in a/same a/edited a/mode a/renamed gone/f to-file/f to-dir; do echo $f > old/$f; done
	ln old/a/edited old/twin; head -c 1200000 /dev/urandom > old/large; find old -exec touch -d @1500000000 {} +
	cp -a old new; cd new; rm -r gone to-file to-dir; mkdir -p to-dir fresh/deep; mv a/renamed fresh; chmod 600 a/mode
	for f in a/edited to-file to-dir/f fresh/1 fresh/deep/2 large; do echo more >> $f; done
	ln fresh/1 a/link; ln fresh/1 fresh/deep/link; ln -s a symlink; truncate -s 3M sparse; echo end >> sparse; chmod 750 fresh
	find . -newermt @1500000001 -exec touch -h -d @1600000000 {} +`

// changingCalls are the system calls before which a run is interrupted.
var changingCalls = slices.Concat(testenv.FlushCalls, []uint32{
	unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_SYMLINKAT,
	unix.SYS_UTIMENSAT, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FALLOCATE, unix.SYS_FTRUNCATE,
})

// rerun is a command that takes s to d, with what comes before it, and the tree that it makes.
type rerun struct{ name, before, command, result string }

var anySignal = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT}

const overOld = "cp -a old d"

var (
	rerunOfSync     = rerun{"sync", overOld, "$SYNC --delete --force-delete s d", "d"}
	rerunOfPush     = rerun{"push", overOld, overPipe + "--delete --force-delete s far:d", "d"}
	rerunOfSnapshot = rerun{"snapshot", "mv s next; cp -a old s; ringsync snapshot s d; rm -r s/*; cp -a next/. s; rm -r next", "ringsync snapshot s d", "d/latest"}
)

// outcome is all that a rerun must get right: content, metadata, hard links, and the room that each file takes.
func (b *box) outcome(tree string) treeState {
	state := b.treeState(tree).copyable()
	for path, e := range state {
		if strings.HasPrefix(e.content, "-") {
			const slack = 128 // blocks, for a filesystem's own maps of a file
			e.metadata += fmt.Sprint(" room ", (b.stat(tree+"/"+path).Blocks+slack/2)/slack)
			state[path] = e
		}
	}
	return state
}

// signalAtCall sends the signal before the command's nth changing call, and returns how many it made.
func (b *box) signalAtCall(n int, signal syscall.Signal, command string) (calls, exit int) {
	var made atomic.Int64
	run, stop := b.startIntercepted(command, changingCalls, func(run *running) {
		if made.Add(1) == int64(n) {
			_ = syscall.Kill(-run.Process.Pid, signal)
		}
	})
	exit = exitCode(b.T, run.Wait())
	run.awaitNoProcess()
	stop()
	return int(made.Load()), exit
}

// expectRerunsToConverge interrupts the command at seeded points, runs it again, and compares that with one whole run.
func (b *box) expectRerunsToConverge(r rerun, trials int, signals []syscall.Signal) {
	b.sh(beforeAndAfter)
	reset := func() { b.sh("rm -rf s d/ other/*; cp -a new s; " + r.before) }
	reset()
	calls, exit := b.signalAtCall(0, 0, r.command)
	if exit != 0 {
		b.Fatalf("the whole run exits %d", exit)
	}
	want, old, fresh := b.outcome(r.result), b.treeState("old"), b.treeState("new")
	random := rand.New(rand.NewPCG(25, uint64(len(r.command))))
	for trial := range trials {
		reset()
		n := 1 + (trial*calls+random.IntN(calls))/trials
		signal := signals[trial%len(signals)]
		b.Logf("%v before call %d of %d", signal, n, calls)
		_, exit := b.signalAtCall(n, signal, r.command)
		if r.before == overOld && !strings.Contains(r.command, "--inplace") {
			b.expectOldOrNew(b.treeState("d").outsideStaging(), old, fresh)
		}
		if exit != 0 && b.exists("s") { // a move may have got that far
			b.sh(r.command)
		}
		b.expectEqual(b.outcome(r.result), want)
	}
}

func TestInterruptedRunsConverge(t *testing.T) {
	for _, r := range []rerun{rerunOfSync, rerunOfPush, rerunOfSnapshot} {
		t.Run(r.name, func(t *testing.T) { newBox(t).expectRerunsToConverge(r, 3, anySignal) })
	}
}
