//go:build sweep && !race

package e2e

import (
	"flag"
	"strconv"
	"testing"

	"ringsync/internal/test/testenv"
)

// atLength runs a property test with more cases than its own few.
func atLength(t *testing.T, checks int, test func(*testing.T)) {
	testenv.Check(t, flag.Set("rapid.checks", strconv.Itoa(checks)))
	test(t)
}

func TestMixedFlagsAtLength(t *testing.T)      { atLength(t, 60, TestPromisesHoldUnderMixedFlags) }
func TestRandomTreesAtLength(t *testing.T)     { atLength(t, 12, TestRandomTreesAndEdits) }
func TestRsyncModeAgreesAtLength(t *testing.T) { atLength(t, 60, TestRsyncModeAgreesWithRsync) }
func TestRsyncModePrintsAtLength(t *testing.T) {
	atLength(t, 30, TestRsyncModeDoesTheSameWhateverItPrints)
}
