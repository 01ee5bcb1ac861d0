package e2e

import "strings"

// leftOut are the tests that do not run through the protocol, as patterns for what follows "Test".
var leftOut = []struct{ onlyIn, why, tests string }{
	{"", "they choose their own transport", `SuiteThroughAPipe Recipes ExFATMoveLosesNothing SSH.* Pipe.* Snapshot.* Drive.* TwoFar.* ManifestOfAFar.*`},
	{"", "they are about other commands", `Bench.* RsyncMode.* BackInTime Ansible.* Lsyncd Rsnapshot.* Fpsync.* Doctor.* Experiments Tutorial.* HashCommand.* Chain.* GivingUp.* Lab.* NetCounts.* ServingAFile PerCore.* Timeline.* HTTP Echo.* Server.*
		RingServer.* ZeroCopy.* SignalEndsBench.* Help.* CompletionsAndManual`},
	{"", "they name hosts of their own", `ExcludeIfPresentSparesTheCopy.* MistakesWithSeveralSources.*`},
	{"", "they repeat other tests", `.*AtLength`},
	{"", "they are about engines, rings or --direct", `Rings.* Ring[BF].* LittleLockedMemory IOStats.* Trace.* Direct[IR].* Polling.* Reflinks AColdLargeFile.*`},
	{"", "they look inside one process", `EveryOperationFailsInTurn .*ForOneFile .*ThreadLimit CallsGrowWithDepth.* SignalEndsBlocked(Out|In)put
		WatchForgetsTheOldNames.*`},
	{"", "the walk does not wait for a copy, so it ends before the mount goes", `MountThatGoesAwayDuringTheRun.*`},
	{"", "they are about another command", `ManyNamesOfOneFile$/(rsync|existing)`},
	{"", "a run that looks for renames stages no directory", `StagedDirectoryWhoseNameIsTakenMeanwhile FileStaysUntilTheDirectory.*`},
	{"", "the two ends share a home, and neither knows that the other's tree holds it", `TheRecordStaysOutOfBothTrees`},
	{"pull", "some mistakes show only in the source's entries", `MisspeltExcludesAreRefused`},
	{"pull", "a far source does not hold the output of this machine", `WatchIsNotWokenThroughTee`},
	{"", "the sender may have read the file before it goes", `SourceThatVanishesFromATornFile.*`},
	{"", "they are about local destinations", `Also.* LocalMove.* LocalSudo.*`},
}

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
