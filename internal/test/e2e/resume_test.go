package e2e

import (
	"bytes"
	"fmt"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

// largeFile is just large enough to be resumed. Most of it is a hole, which costs no time.
const largeFile = "mkdir -p s d; head -c 8M /dev/urandom > s/f; truncate -s 64M s/f; touch -d @1600000000 s/f s; "

// withPartial makes largeFile, and a partial file as if a run had copied 2 MiB of it.
func (b *box) withPartial() (partial string) {
	partial = partialOf("d/f")
	b.sh(largeFile + "umask 077; head -c 2M s/f > " + partial)
	return partial
}

func TestResumeAfterTwoInterruptions(t *testing.T) {
	signals := map[string]syscall.Signal{"KILL": syscall.SIGKILL, "INT": syscall.SIGINT}
	forVariants(t, []string{"INT", "KILL"}, func(b *box, signal string) {
		b.sh(largeFile + "echo old > d/f; touch -d @1 d/f")
		const step = 64 * kib
		copied := step
		for range 2 {
			for bytes.Equal(b.startOf(partialOf("d/f"), copied), b.startOf("s/f", copied)) { // so that each run gets further
				copied += step
			}
			b.interrupt("$SYNC s d", signals[signal], "s/f", partialOf("d/f"), copied)
			b.sh("cat d/f; stat -c %a d/.ringsync-*").has(`\Aold\n600\n\z`)
		}
		b.sh("$SYNC s d").between("reused", copied, 8*mib)
		b.expectFinished("s/f", "d/f")
	})
}

func TestResumeInANewDirectory(t *testing.T) {
	b := parallelBox(t)
	b.sh(largeFile + "mkdir -p s/new/deep; echo a | tee s/new/a s/new/deep/a; mv s/f s/new/deep")
	b.interrupt("$SYNC s d", syscall.SIGKILL, "s/new/deep/f", partialOf("d/new/deep/f"), 128*kib)
	b.sh("$SYNC s d").between("reused", 128*kib, 8*mib)
	b.expectFinished("s/new/deep/f", "d/new/deep/f")
	b.expectNoTemporaries("d")
}

func TestResumeInEveryEngine(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.withPartial()
		b.sh("$SYNC --verify s d").between("reused", 2*mib, 2*mib)
		b.expectFinished("s/f", "d/f")
	})
}

func TestPartialFileIsNotTrusted(t *testing.T) {
	forVariants(t, costlyCases(
		"scribble $P 0 100 511",
		"scribble $P 10000", // where the source has a hole
		"head -c 2M /dev/urandom > $P",
		"scribble $P 17000", // after its end
		"chmod 444 $P",
	), func(b *box, damage string) {
		b.sh(scribble + "P=" + b.withPartial() + "; " + damage)
		b.sh("$SYNC s d").between("reused", 0, 2*mib)
		b.expectFinished("s/f", "d/f")
	})
}

func TestPlantedPartialFileIsNotWrittenTo(t *testing.T) {
	forVariants(t, costlyCases(
		"ln -s ../other/f $P",
		"ln other/f $P",
		"mkfifo $P",
	), func(b *box, plant string) {
		b.sh(largeFile + "mkdir other; head -c 1M s/f > other/f; P=" + partialOf("d/f") + "; " + plant)
		before := b.treeState("other").copyable()
		b.sh("$SYNC s d; $SYNC --delete s d")
		b.expectEqual(b.treeState("other").copyable(), before)
		b.expectFinished("s/f", "d/f")
	})
}

// Its owner may hold it open, and could then read or change the copy.
func TestAnotherUsersPartialFileDoesNotBecomeTheCopy(t *testing.T) {
	b := parallelBox(t).asRoot()
	partial := b.withPartial()
	b.sh("chmod 600 s/f; chown 1234 " + partial + "; exec 3< " + partial + "; $SYNC s d; test ! d/f -ef /dev/fd/3; wc -c <&3").has("^2097152$")
	b.expectFinished("s/f", "d/f")
}

func TestOnlyTheRemainderFits(t *testing.T) {
	b := parallelBox(t)
	b.withRoom("d", "9m")
	b.sh(largeFile + "head -c 6M s/f > " + partialOf("d/f"))
	b.sh("$SYNC s d").between("reused", 6*mib, 6*mib)
	b.expectFinished("s/f", "d/f")
}

func TestPartialFileGoesWhenTheDiskIsFull(t *testing.T) {
	b := parallelBox(t)
	b.withRoom("d", "5m")
	b.withPartial()
	b.exits(1, "$SYNC s d").has("no space left")
	b.sh("ls -A d").lacks(".")
}

func TestPartialFileGoesWhenItIsOfNoUse(t *testing.T) {
	forVariants(t, costlyCases(
		"rm s/f; $SYNC s d",
		"$SYNC --exclude f s d",
		"echo small > s/f; $SYNC s d",
		"rm s/f; mkdir s/f; $SYNC s d",
		"echo newer > d/f; $SYNC -u s d",
		"cp -p s/f d; $SYNC s d",
	), func(b *box, script string) {
		b.withPartial()
		b.sh(script)
		b.expectNoTemporaries("d")
	})
}

func TestPartialFileIsNoExtra(t *testing.T) {
	b := parallelBox(t)
	partial := b.withPartial()
	b.untouched("d", func() {
		b.exits(1, "ringsync verify --strict s d").has("^missing f$").lacks("^extra")
		b.sh("$SYNC -n --delete s d").lacks("delete")
	})
	b.sh("mkdir d/gone; cp "+partial+" d/gone; $SYNC --delete --max-delete 1 --backup-dir ../old s d").has(" deleted=1 ").between("reused", 2*mib, 2*mib)
	b.sh("find . -name '.ringsync-*' -o -path ./d/gone").lacks(".")
}

func TestNoResumeNeitherUsesNorLeavesAPartialFile(t *testing.T) {
	b := parallelBox(t)
	b.withPartial()
	b.sh("$SYNC --no-resume s d").between("reused", 0, 0)
	b.expectFinished("s/f", "d/f")

	tooSmall, rate := 64*mib-1, " --bwlimit 1M"
	if direction() != "" {
		tooSmall, rate = mib-1, " --bwlimit 10"
	}
	for flags, size := range map[string]int{"--no-resume" + rate: 64 * mib, rate: tooSmall} {
		b.sh(fmt.Sprint("rm -f d/f; truncate s/f -s ", size))
		run := b.start("$SYNC s d " + flags)
		run.awaitCopying()
		testenv.Check(b, run.Process.Signal(syscall.SIGINT))
		run.exits(130)
		b.sh("ls -A d").lacks(".")
	}
}

func TestSourceMayHaveTheNamesOfUnfinishedFiles(t *testing.T) {
	b := parallelBox(t)
	b.sh(largeFile + "echo mine | tee " + partialOf("s/f") + " " + noteOf("s/other") + "; $SYNC s d")
	b.sh(scribble + "scribble s/f 1; $SYNC --inplace --delete s d; diff -r s d")
}

func TestPipeResumesAfterALostLink(t *testing.T) {
	forVariants(t, costlyCases(pushAndPull()...), func(b *box, operands string) {
		way := map[string]string{"s far:d": "up", "far:s d": "down"}[operands]
		b.sh(largeFile)
		b.exits(1, "$SYNC --retries 0 --remote-path 'exec ringsync' -e 'cut-rsh "+way+" 20' "+operands).has("^ringsync: far: ")
		b.sh("test ! -e d/f")
		kept := int(b.stat(partialOf("d/f")).Size)
		b.sh(overPipe+operands).between("reused", max(kept-64*kib, 1), kept).between(contentCount(operands), 0, 8*mib-kept+128*kib)
		b.expectFinished("s/f", "d/f")
	})
}

// A client that is stopped looks to the far end like a link that has stalled.
// The retry waits five seconds at most, so its success shows that the old far end gave way in time.
func TestPipeRetryTakesOverFromAStalledRun(t *testing.T) {
	b := parallelBox(t)
	b.sh(largeFile)
	stalled := b.start(overPipe + "--retries 0 --bwlimit 1M s far:d")
	b.awaitStart("s/f", partialOf("d/f"), 128*kib)
	testenv.Check(b, stalled.Process.Signal(syscall.SIGSTOP))
	b.sh(overPipe+"s far:d").between("reused", 128*kib, 8*mib)
	testenv.Check(b, stalled.Process.Signal(syscall.SIGCONT))
	stalled.exits(1)
	b.expectFinished("s/f", "d/f")
}
