//go:build sweep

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

	"ringsync/internal/test/testenv"
)

// racedTests are all that run through the protocol under the race detector, which makes each process slow to start.
// They have the most going on at once.
const racedTests = `EveryKindOfEntry HardLinksFarApart SignalsCleanUp FullDestination VanishedDestination SourceThatVanishes
	RandomTreesAndEdits References JSON WatchKeepsHardLinks GrowingFileIsCopied.* DeletionFollowsPublishing`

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

func TestSuiteThroughAPipe(t *testing.T) {
	self, err := os.Executable()
	testenv.Check(t, err)
	chosen := "^Test"
	if detectsRaces() {
		chosen = testsNamed(racedTests)
	}
	tests := strings.Fields(testenv.Run(t, self, "-test.list="+chosen))
	for _, direction := range []string{"push", "pull"} {
		run := exec.CommandContext(t.Context(), self, "-test.timeout=15m", "-test.run="+shareOf(direction, tests))
		run.Env = append(os.Environ(), farSetting+"="+direction)
		run.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if out, err := run.CombinedOutput(); err != nil || string(out) != "PASS\n" {
			t.Errorf("with %s=%s: %v\n%s", farSetting, direction, err, out)
		}
	}
}
