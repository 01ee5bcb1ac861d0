package e2e

import (
	"hash/crc32"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// leftOut are the tests that do not run through the protocol, as patterns for what follows "Test".
var leftOut = []struct{ onlyIn, why, tests string }{
	{"", "they choose their own transport", `SuiteThroughAPipe SSH.* Pipe.* SnapshotCommand.*`},
	{"", "they are about other commands", `Bench.* RsyncMode.* BackInTime Ansible.* Lsyncd Rsnapshot.* Fpsync.* Doctor.* Experiments Tutorial.* HashCommand.* Chain.* GivingUp.* Lab.* NetCounts.* ServingAFile PerCore.* Timeline.* HTTP Echo.* Server.*
		RingServer.* ZeroCopy.* SignalEndsBench.* Help.* CompletionsAndManual`},
	{"", "they are about engines, rings or --direct", `Rings.* Ring[BF].* LittleLockedMemory IOStats.* Trace.* Direct[IR].* Polling.* Reflinks`},
	{"", "they look inside one process", `EveryOperationFailsInTurn .*ForOneFile .*ThreadLimit CallsGrowWithDepth.* SignalEndsBlocked(Out|In)put
		WatchForgetsTheOldNames.*`},
	{"", "the walk does not wait for a copy, so it ends before the mount goes", `MountThatGoesAwayDuringTheRun.*`},
	{"push", "the hint needs the destination's absolute path", `UselessSelectionsDrawAWarning`},
	{"", "they are about another command", `ManyNamesOfOneFile$/(rsync|existing)`},
	{"", "a run that looks for renames stages no directory", `StagedDirectoryWhoseNameIsTakenMeanwhile`},
	{"pull", "a far source cannot be watched or moved", `Watch.* MoveCommand.*`},
	{"", "the sender may have read the file before it goes", `SourceThatVanishesFromATornFile.*`},
	{"", "they are about local destinations", `Also.* LocalMove.*`},
}

// racedTests are all that run through the protocol under the race detector, which makes each process slow to start.
// They have the most going on at once.
const racedTests = `EveryKindOfEntry HardLinksFarApart SignalsCleanUp FullDestination VanishedDestination SourceThatVanishes
	RandomTreesAndEdits Snapshots JSON WatchKeepsHardLinks GrowingFileIsCopied.* DeletionFollowsPublishing`

func testsNamed(patterns string) string {
	return "^Test" + strings.Join(strings.Fields(patterns), "$|^Test") + "$"
}

func leftOutPattern() string {
	patterns := ""
	for _, group := range leftOut {
		if group.onlyIn == "" || group.onlyIn == direction() {
			patterns += " " + group.tests
		}
	}
	return testsNamed(patterns)
}

// shareOf returns the tests for one direction. Both have the same sender and receiver, so
// each test takes only one: that which it is not left out of, or else by the hash of its name.
func shareOf(direction string, tests []string) string {
	other := map[string]string{"push": "pull", "pull": "push"}[direction]
	var onlyHere []string
	for _, group := range leftOut {
		if group.onlyIn == other {
			onlyHere = append(onlyHere, group.tests)
		}
	}
	isOnlyHere := regexp.MustCompile(testsNamed(strings.Join(onlyHere, " ")))
	tests = slices.DeleteFunc(slices.Clone(tests), func(name string) bool {
		return !isOnlyHere.MatchString(name) && crc32.ChecksumIEEE([]byte(name))%2 == 0 == (direction == "push")
	})
	return "^(" + strings.Join(tests, "|") + ")$"
}

// The suite runs again, in a process for each direction. Both start at once, to
// use the processor time that is left over by the tests that run in turn.
func TestSuiteThroughAPipe(t *testing.T) {
	self, err := os.Executable()
	testenv.Check(t, err)
	chosen := "^Test"
	if detectsRaces() {
		chosen = testsNamed(racedTests)
	}
	tests := strings.Fields(testenv.Run(t, self, "-test.list="+chosen))
	runs := map[string]*running{}
	for _, direction := range []string{"push", "pull"} {
		run := &running{Cmd: exec.CommandContext(t.Context(), self, "-test.timeout=15m", "-test.run="+shareOf(direction, tests))}
		run.Env = append(os.Environ(), farSetting+"="+direction)
		run.Stdout, run.Stderr = &run.out, &run.out
		run.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		testenv.Check(t, run.Start())
		runs[direction] = run
	}
	t.Parallel()
	for direction, run := range runs {
		if err := run.Wait(); err != nil || !strings.HasPrefix(run.out.String(), "PASS\n") {
			t.Errorf("with %s=%s: %v\n%s", farSetting, direction, err, &run.out)
		}
	}
}

// A mount namespace keeps the disks of other tests mounted, those in the suite's other processes too.

func (b *box) willMakeAMountNamespace() { b.lockMounts(unix.LOCK_EX) }
func (b *box) willRemount()             { b.lockMounts(unix.LOCK_SH) }

func (b *box) lockMounts(how int) {
	self, err := os.Open("/proc/self/exe")
	testenv.Check(b, err)
	b.Cleanup(func() { _ = self.Close() })
	testenv.Check(b, unix.Flock(int(self.Fd()), how))
}
