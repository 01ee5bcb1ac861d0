package e2e

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// The cost of one file is the difference between a larger and a smaller tree,
// which leaves out what a run costs however little it has to do.
const fewerFiles, moreFiles = 100, 600

type cost struct{ fresh, unchanged float64 }

// costTrees makes the two sources on a disk of their own, since the calls depend on the filesystem.
func costTrees(t *testing.T) string {
	testenv.NeedWarmCache(t)
	disk := testenv.NewDisk(t, "ext4")
	for _, files := range []int{fewerFiles, moreFiles} {
		dir := fmt.Sprint(disk.Dir, "/", files, "/s")
		testenv.Check(t, os.MkdirAll(dir, 0o755))
		for i := range files {
			testenv.Check(t, os.WriteFile(fmt.Sprintf("%s/file%04d", dir, i), make([]byte, 1000), 0o644))
		}
	}
	return disk.Dir
}

// costOfOneFile measures a first sync, and then one that finds nothing changed.
func costOfOneFile(t *testing.T, trees, engine string, measure func(b *box) int) cost {
	total := func(files int) (fresh, unchanged int) {
		b := newBox(t).asRoot()
		b.dir, b.engine = fmt.Sprint(trees, "/", files), engine
		b.sh("rm -rf d")
		fresh, unchanged = measure(b), measure(b)
		b.expectCopy("s", "d")
		return fresh, unchanged
	}
	fewFresh, fewUnchanged := total(fewerFiles)
	moreFresh, moreUnchanged := total(moreFiles)
	const added = moreFiles - fewerFiles
	return cost{float64(moreFresh-fewFresh) / added, float64(moreUnchanged-fewUnchanged) / added}
}

// fileCalls runs ringsync, and counts its system calls but for those of Go's runtime.
// It counts lines, since the summary of strace -c leaves out calls that are newer than strace.
func (b *box) fileCalls(args string) int {
	b.Helper()
	const runtimeCalls = "%memory,%signal,%process,futex,nanosleep,sched_yield,getpid,gettid,epoll_pwait"
	b.sh("strace -f -qq -e signal=none -e raw=all -e 'trace=!" + runtimeCalls + "' -o calls ringsync " + args)
	return int(b.sh("grep -cv -e 'resumed>' -e ENOSYS calls").number(`(\d+)`))
}

func expectCostAtMost(t *testing.T, what string, got, ceiling cost) {
	t.Helper()
	const noise = 0.3 // for what is paid once in many files, such as a directory read
	if got.fresh > ceiling.fresh+noise || got.unchanged > ceiling.unchanged+noise {
		t.Errorf("%s for a new file and an unchanged one: %.2f, want at most %v", what, got, ceiling)
	}
}

// The ceilings are what the first release needed, which did not flush.

func TestSystemCallsForOneFile(t *testing.T) {
	testenv.NeedTools(t, "strace")
	testenv.NeedRing(t)
	t.Parallel()
	trees := costTrees(t)
	time.Sleep(5 * time.Second) // a file that is younger costs one more call, to wait for its writer
	// Two of the calls for a new file ask whether it is mapped. A file that is minutes old does without them.
	for engine, ceiling := range map[string]cost{"auto": {fresh: 13, unchanged: 4}, "uring": {fresh: 11, unchanged: 4}} {
		got := costOfOneFile(t, trees, engine, func(b *box) int { return b.fileCalls("sync --no-fsync -j1 --engine " + b.engine + " s d") })
		expectCostAtMost(t, engine+": system calls", got, ceiling)
	}
}

func TestAllocationsForOneFile(t *testing.T) {
	if detectsRaces() {
		t.Skip("the race detector changes what is allocated")
	}
	testenv.NeedRing(t)
	trees, unchanged := costTrees(t), 3.0
	if _, _, errno := unix.Syscall6(unix.SYS_LISTXATTRAT, ^uintptr(0), 0, 0, 0, 0, 0); errno == unix.ENOSYS {
		unchanged = 7 // each side's attributes are then listed by a path through /proc
	}
	for engine, ceiling := range map[string]cost{"auto": {11, unchanged}, "uring": {12, unchanged}} {
		got := costOfOneFile(t, trees, engine, func(b *box) int {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			code, out := b.syncHere("--no-fsync", "-j1", b.path("s"), b.path("d"))
			runtime.ReadMemStats(&after)
			if code != 0 {
				b.Fatal(out)
			}
			return int(after.Mallocs - before.Mallocs)
		})
		expectCostAtMost(t, engine+": allocations", got, ceiling)
	}
}
