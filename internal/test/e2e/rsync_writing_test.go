package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

func drawWritingFlags(t *rapid.T, w world, words []string) []string {
	has := func(pattern string) bool { return slices.ContainsFunc(words, regexp.MustCompile(pattern).MatchString) }
	sometimes := func(label string, flags ...string) {
		if rapid.IntRange(0, 9).Draw(t, label) >= 7 {
			words = append(words, pick(t, label, flags...))
		}
	}
	w["tmp"] = node{Kind: "dir", Mode: 0o755}
	sometimes("way", "--inplace", "--append-verify", "--delay-updates", "--delay-updates --partial-dir=.p", `-T "$PWD"/tmp`,
		"--partial", "--partial-dir=.p", "--preallocate")
	// rsync backs up nothing that --compare-dest removes, and with --append, leaves out a file that is as long in another tree.
	switch {
	case has(`--link-dest`):
		words = without(words, []string{"--append-verify"})
	case has(`^-L`):
	case has(`^-b|--backup|--append|^-aH`):
		sometimes("other", "--remove-source-files")
	default:
		sometimes("other", "--copy-dest=../ref -pt", "--compare-dest=../ref -pt", "--compare-dest=../ref --compare-dest=../ref2 -pt", "--remove-source-files")
	}
	return words
}

func allowWritingDifferences(c trial, got, want result) (result, result) {
	delete(got.tree, "tmp") // whose time only a file with a name changes
	delete(want.tree, "tmp")
	if c.given(`--(copy|compare)-dest`) {
		got.lines = slices.DeleteFunc(got.lines, regexp.MustCompile(`^--(copy|compare)-dest `).MatchString)
	}
	// Two files can pass for each other by size and time, and then we keep the source.
	for _, kept := range regexp.MustCompile(`remove ".*/ours/(.*)" failed: its copy has other content`).FindAllStringSubmatch(got.said, -1) {
		path := filepath.Clean(kept[1])
		for other, e := range want.tree {
			if other[0] != 's' && e.is('-') && (filepath.Base(other) == filepath.Base(path) || other == "d/a") && e.content != c.before[path].content {
				got.tree.forget(path)
				got.tree[filepath.Dir(path)], want.code = want.tree[filepath.Dir(path)], 23
			}
		}
	}
	return got, want
}

func TestRsyncModeRefusesContradictoryWaysOfWriting(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := parallelBox(t)
	b.sh("mkdir -p s/sub d/sub; echo new > s/f")
	for _, flags := range []string{
		"--inplace --partial-dir=p", "--inplace --delay-updates", "--append --delay-updates", "--append-verify --partial-dir=p", "--append -W",
		"--link-dest=a --copy-dest=b", "--copy-dest=a --compare-dest=b", "-T missing", "--temp-dir=", "--no-P",
	} {
		b.exits(1, "rsync -a "+flags+" s/ d")
		b.refusesWith(1, "ringsync rsync -a "+flags+" s/ d")
	}
	for _, flags := range []string{"--partial-dir=../p", "--delay-updates --partial-dir=$PWD/p", "-L --remove-source-files"} {
		b.refusesWith(4, "ringsync rsync -a "+flags+" s/ d")
	}
	for _, flags := range []string{"-T ../s", "-T ../s/sub", "--partial-dir=$PWD/s", "--partial-dir=$PWD/s/p", "--partial-dir=$PWD/d", "--partial-dir=$PWD/d/sub"} {
		b.refusesWith(3, "ringsync rsync -a "+flags+" s/ d")
	}
	b.sh("ringsync rsync -a --inplace --append --no-inplace --no-append --delay-updates --no-partial s/ d; cmp s/f d/f")
}

func TestRsyncModeWritesInPlace(t *testing.T) {
	forVariants(t, []string{"--inplace", "--append", "--append-verify"}, func(b *box, flag string) {
		b.sh("mkdir s d; echo longer | tee s/f s/shared; echo old | tee d/f d/shared; ln d/shared other")
		b.sameInode("d/f", "d/f", func() { b.sh("ringsync rsync -a --backup-dir=../old " + flag + " s/ d") })
		b.expectCopy("s", "d")
		b.sh("cat other old/f").has(`\Aold\nold\n\z`)
	})
}

// stopRsync interrupts a slow run once ready, a shell command, succeeds.
func (b *box) stopRsync(args, ready string) {
	b.Helper()
	run := b.start("ringsync rsync --bwlimit=200 " + args)
	await(b.T, ready, func() bool { return b.command(ready).Run() == nil })
	testenv.Check(b, run.Process.Signal(syscall.SIGTERM))
	run.exits(20)
}

const (
	slowFile = "mkdir -p s d; head -c 3M /dev/urandom > s/f; echo old > d/f; touch -d @1600000000 s/f s; "
	// hasWritten looks for a file without a name, in or below the directory, that has the start of s/f.
	hasWritten = `find /proc/[0-9]*/fd -lname "$(pwd -P)/%/#* (deleted)" 2>/dev/null | { while read fd; do cmp -n 8192 s/f "$fd" && exit; done; false; }`
)

func writtenIn(dir string) string { return strings.Replace(hasWritten, "%", dir, 1) }

func TestRsyncModeKeepsAPartialFileUnderItsName(t *testing.T) {
	forVariants(t, []string{"--partial", "-P -T ../tmp", "--inplace"}, func(b *box, flags string) {
		b.sh(slowFile + "mkdir tmp")
		ready := map[string]string{"--partial": writtenIn("d"), "-P -T ../tmp": writtenIn("tmp"), "--inplace": "cmp -n 8192 s/f d/f"}[flags]
		b.stopRsync("-ab "+flags+" s/ d", ready)
		b.sh("cmp -n 8192 s/f d/f; cat d/f~; ls -A tmp").has(`\Aold\n\z`)

		// Not even a run that would keep any file takes it for current.
		b.sh("rm d/f~; truncate -r s/f d/f; touch -r s/f d/f; ringsync rsync -a --ignore-existing s/ d")
		b.expectCopy("s", "d")
	})
}

func TestRsyncModeResumesFromAPartialDir(t *testing.T) {
	forVariants(t, []string{"relative", "absolute", "environment"}, func(b *box, kind string) {
		flags, kept := "--partial-dir=p", "d/p/f"
		if kind != "relative" {
			flags, kept = "--partial-dir=$PWD/p", "p/f"
		}
		b.sh(slowFile)
		if kind == "environment" {
			b.sh("mkdir p; head -c 8192 s/f > p/f")
		} else {
			b.stopRsync("-a "+flags+" s/ d", writtenIn("d"))
		}
		b.sh("cmp -n 8192 s/f " + kept + "; cat d/f; printf wrong 1<> " + kept).has(`\Aold\n\z`)
		command := "ringsync rsync -a --delete " + flags + " s/ d"
		if kind == "environment" {
			command = "RSYNC_PARTIAL_DIR=$PWD/p ringsync rsync -a --partial s/ d"
		}
		b.sameInode(kept, "d/f", func() { b.sh(command) })
		b.expectCopy("s", "d")
	})
}

func TestRsyncModeTakesNoSourceForAPartialFile(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir -p s/p d/p; echo one | tee s/p/f d/p/g; echo two > s/f")
	b.sh("ringsync rsync -a --partial-dir=p d/p/g d/g; cmp d/p/g d/g")
	b.sh("for run in 1 2; do ringsync rsync -a --partial-dir=p --include=p/ s/ d; done; cmp s/p/f d/p/f; cmp s/f d/f")
}

func TestRsyncModeDelaysUpdates(t *testing.T) {
	b := parallelBox(t)
	b.sh(slowFile + "mkdir s/sub d/sub; echo newer > s/a; ln s/a s/b; echo old > d/a; mv s/f s/sub/f; ln -s sub/f s/f; mv d/f d/sub")
	b.stopRsync("-aH --delay-updates s/ d", "test -e d/.~tmp~/a")
	b.sh("cat d/a d/sub/f; test ! -e d/b").has(`\Aold\nold\n\z`)
	b.sh("ringsync rsync -aH --delay-updates s/ d")
	b.expectCopy("s", "d")

	b.sh("mkdir many; cd many; touch $(seq 300); ulimit -n 64; ringsync rsync -a --delay-updates . ../copy")
	b.expectCopy("many", "copy")
}

func TestRsyncModeWritesInATempDirOnAnotherDisk(t *testing.T) {
	b := newBox(t)
	b.withRoom("d", "3M")
	b.sh("mkdir s tmp; head -c 2M /dev/urandom > s/f; echo new > s/g; head -c 2000K /dev/zero > d/f")
	b.exits(11, "ringsync rsync -a s/ d")
	b.sh("rm -f d/g; ringsync rsync -a -T ../tmp s/ d; ls -A tmp").lacks(`.`)
	b.expectCopy("s", "d")
}

func TestRsyncModeUsesOtherTrees(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s ref; echo one > s/f; echo two > ref/f; touch -r s/f ref/f")
	b.sh("ringsync rsync -a --copy-dest=../ref s/ d; stat -c %h d/f; cat d/f").has(`\A1\ntwo\n\z`)
	b.sh("ringsync rsync -a --compare-dest=. s/ d; test -e d/f").has(`^--compare-dest .*: it is the destination itself`)
	b.sh("ringsync rsync -a --compare-dest=../ref s/ d; test ! -e d/f")
}

func TestRsyncModeRemovesOnlySourcesThatHaveACopy(t *testing.T) {
	for flags, code := range map[string]int{
		"": 23, "--size-only": 23, "--link-dest=../ref": 23, "--copy-dest=../ref": 23, "--compare-dest=../ref": 0, "--ignore-existing": 0, "-n": 0,
	} {
		b := newBox(t)
		b.sh("mkdir s s2 d ref; echo one | tee s/f s/new s2/more; echo two > ref/f; touch -r s/f ref/f")
		if !strings.Contains(flags, "ref") {
			b.sh("cp -p ref/f d")
		}
		b.exits(code, "ringsync rsync -a --remove-source-files "+flags+" s/ s2/ d")
		b.sh("cat s/f").has(`\Aone\n\z`)
		if left := b.exists("s/new") || b.exists("s2/more"); left != (flags == "-n") {
			t.Errorf("%s: sources that were copied are left: %v", flags, left)
		}
	}
}

func TestRsyncModeRemovesNoSourceWhenInterrupted(t *testing.T) {
	b := parallelBox(t)
	b.sh(slowFile + "echo small > s/a")
	b.untouched("s", func() { b.stopRsync("-a --remove-source-files s/ d", writtenIn("d")) })
	b.sh("cp s/f first; ringsync rsync -a --remove-source-files s/f d/g; cmp first d/g; ls s").has(`\Aa\n\z`)
}

func TestRsyncModePreallocates(t *testing.T) {
	b := parallelBox(t).onDisk()
	b.sh("mkdir s; truncate -s 512K s/f; ringsync rsync -a --preallocate s/ d; ringsync rsync -aS --preallocate s/ sparse; cmp s/f d/f")
	if full, sparse := b.stat("d/f").Blocks, b.stat("sparse/f").Blocks; full < 1024 || sparse >= 1024 {
		t.Errorf("%d blocks, and %d with --sparse", full, sparse)
	}
}
