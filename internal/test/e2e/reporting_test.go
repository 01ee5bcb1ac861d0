package e2e

import (
	"fmt"
	"slices"
	"testing"
)

// ambiguousLinks leave a choice of which inode stands for which, in trees s, d and ref.
func ambiguousLinks() []string {
	const (
		joined = "echo 1 > s/a; ln s/a s/b; "
		apart  = "echo 1 > d/a; ln d/a d/b; cp d/a s/a; cp d/a s/b; "
	)
	return []string{
		joined + "echo 1 > ref/a; echo 2 > ref/b",
		joined + "echo 2 > ref/a; echo 1 > ref/b",
		joined + "echo 2 > ref/b",
		joined + "echo 2 > d/b; echo 1 > ref/a",
		joined + "echo 1 > d/a; echo 2 > d/b",
		joined + "ln s/a s/c; echo 1 > d/c; chmod 600 d/c",
		apart + "chmod 600 s/a",
		apart + "chmod 600 s/b",
		apart + "chmod 600 s/a s/b",
		apart + "echo longer > s/a; chmod 600 s/b",
		apart + "echo longer > s/b; chmod 600 s/a",
		apart + "rm s/a; chmod 600 s/b",
		apart + "rm s/a; mkdir s/a; chmod 600 s/b",
	}
}

func (b *box) makeDatedTrees(script string) {
	b.sh("rm -rf s d ref; mkdir s d ref; " + script + "; find s d ref -exec touch -d @1600000000 {} +")
}

func TestPrintingDoesNotChangeWhatIsDone(t *testing.T) {
	forVariants(t, ambiguousLinks(), func(b *box, trees string) {
		for command, printing := range map[string][]string{
			"ringsync rsync -aH --link-dest=../ref s/ d ":   {"-v", "-i", "--stats", "--progress"},
			"$SYNC --overwrite -j1 --link-dest ../ref s d ": {"-v", "--json"},
		} {
			outcome := func(flag string) treeState {
				b.makeDatedTrees(trees)
				b.sh(command + flag + "; mkdir all; mv d ref all")
				defer b.sh("rm -r all")
				both := b.treeState("all").copyable()
				delete(both, "")
				return both
			}
			silent := outcome("-q")
			for _, flag := range printing {
				if diff := outcome(flag).diff(silent); diff != "" {
					b.Errorf("%s%s differs from a silent run in %s", command, flag, diff)
				}
			}
		}
	})
}

func TestDryRunForeseesWhatBecomesOfHardLinks(t *testing.T) {
	forVariants(t, ambiguousLinks(), func(b *box, trees string) {
		for _, flags := range []string{"", "-j1", "-c --delete", "--link-dest ../ref", "--backup-dir ../old"} {
			b.makeDatedTrees(trees)
			foreseen := sortedActions(b.sh("rm -rf old; $SYNC --overwrite -n s d 2>/dev/null " + flags))
			if done := sortedActions(b.sh("$SYNC --overwrite -v s d 2>/dev/null " + flags)); !slices.Equal(foreseen, done) {
				b.Errorf("with %q, the dry run said %q, and the run did %q", flags, foreseen, done)
			}
		}
	})
}

func TestUnlockedRunsIntoANewDestinationAllSucceed(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a s/b; for i in $(seq 10); do echo $i > s/a/$i; ln s/a/$i s/b/$i; done; ln -s a s/link")
	for round := range 10 {
		dest := fmt.Sprint("d", round)
		b.sh(`for run in 1 2 3; do { $SYNC -q --no-lock s ` + dest + ` || echo "exit code $?"; } & done; wait`).lacks(".")
		b.expectEqual(b.treeState(dest).contents(), b.treeState("s").contents())
		// Runs that race may leave the names of one file apart, and the next run joins them.
		b.sh("$SYNC s " + dest)
		b.expectCopy("s", dest)
	}
}
