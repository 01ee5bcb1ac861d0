package e2e

import "testing"

func TestSnapshotRepairIgnoresTheIndexOfAnother(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; for v in first second; do echo $v > s/f; ringsync snapshot s d; done")
	b.sh("cd d/.ringsync-snapshots; set -- *.index; mv $1 x; mv $2 $1; mv x $2")
	b.exits(1, "ringsync snapshot --check d").has("^index-damaged in .*, ").lacks("^damaged")
	b.sh("ringsync snapshot --repair s d; ringsync snapshot --check d")
	b.sh("cat d/2*/f").has(`\Afirst\nsecond\n\z`)
}

func TestSnapshotPruneKeepsWhatTheNewestHasLost(t *testing.T) {
	harms := []string{"mv d/latest/a .", "rm d/latest/a; touch d/latest/a", "rm -r d/latest/in", "rm $(ls d/.ringsync-snapshots/*.index | tail -1)"}
	forVariants(t, harms, func(b *box, harm string) {
		b.sh("mkdir -p s/in; echo a > s/a; echo b > s/in/b; for i in 1 2 3; do ringsync snapshot s d; done; " + harm)
		b.sh("ringsync snapshot --prune --keep-last 1 d").has("^pruned 1 snapshots")
		b.expectCopy("s", b.snapshotsIn("d", 2)[0])
	})
}

func TestSnapshotPruneAcceptsAFileRemovedFromAll(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "for i in 1 2 3; do ringsync snapshot s d; done; rm d/2*/a")
	b.sh("ringsync snapshot --prune --keep-last 1 d").has("^pruned 2 snapshots")
}

func TestSnapshotRetentionHoldsBackAfterASlowLoss(t *testing.T) {
	for keep, fullest := range map[string]string{"1": "64", "5": "120"} {
		t.Run(keep, func(t *testing.T) {
			b := parallelBox(t)
			command := "ringsync snapshot -q --keep-last " + keep + " s d"
			shrinkTo := func(counts string) string {
				return "for n in " + counts + "; do (cd s; rm -f $(seq $((n+1)) 120)); " + command + "; done"
			}
			b.sh("mkdir s; (cd s; touch $(seq 120)); " + shrinkTo("120 100 85 72 64")).lacks("held")
			b.sh(shrinkTo("55 45 35 35 35 35")).count("is held back", 6)
			b.sh("ringsync snapshot --list d").count("held", 1).has(" " + fullest + " files.*held")
			b.sh(command + " --release; " + command + "; " + command).lacks("held")
		})
	}
}
