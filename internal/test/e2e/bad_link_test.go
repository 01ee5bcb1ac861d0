package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// overShortLinks returns the flags for a pipe that closes after that many bytes in either direction.
// Each login adds a line to the file "logins", and first runs the script "on-login" if there is one.
func (b *box) overShortLinks(bytes int) string {
	script := fmt.Sprintf(`#!/bin/bash
echo >> logins; test ! -e on-login || . ./on-login
shift; exec sh -c "$*" < <(exec stdbuf -o0 head -c %[1]d) > >(exec stdbuf -o0 head -c %[1]d)
`, bytes)
	testenv.Check(b, os.WriteFile(b.path("short-rsh"), []byte(script), 0o755))
	return " -e ./short-rsh --remote-path 'exec ringsync' "
}

func (b *box) logins() int { return int(b.stat("logins").Size) }

const filesOfEachSize = "mkdir -p s/sub; head -c 4M /dev/urandom | split -b 2M - s/f; head -c 400K /dev/urandom | split -b 10K - s/sub/g; "

func TestOneCommandOutlastsItsLinks(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh(filesOfEachSize + "mkdir d; echo old | tee d/faa d/extra; touch -d @1 d/faa; echo same > s/same; cp -p s/same d")
		b.sh("ringsync sync --delete --json"+b.overShortLinks(1200*kib)+operands).count("^ringsync: .*logging in again", 1).count(`"action":"copy"`, 42).count(`"summary"`, 1).
			has(`"files":42,"bytes":4603904,`, `"unchanged":1,"replaced":1,"deleted":1,`, `"reused":0`)
		b.expectCopy("s", "d")
		if b.logins() < 4 {
			b.Fatalf("%d logins, so the link did not drop", b.logins())
		}
	})
}

func TestOnlyTheLastTryIsJudged(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; head -c 4M /dev/urandom | split -b 2M - s/f")
	b.sh("ringsync sync --manifest m"+b.overShortLinks(2500*kib)+"far:s d; ringsync verify --manifest m d").count("warning", 1).has("logging in again")
}

func TestLocalSudoIsRefused(t *testing.T) {
	parallelBox(t).exits(2, "mkdir s; ringsync sync --sudo s d").has("run sudo ringsync")
}

func TestRetriedSnapshotIsOne(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh(filesOfEachSize + "(cd s; find -type f) > list")
		b.sh("ringsync snapshot --files-from list" + b.overShortLinks(1200*kib) + operands).has("42 files")
		b.sh("diff -r s d/latest/; ls d").has(`\A[^\n]+\nlatest\n\z`).lacks("unfinished")
	})
}

func TestRetriedVerifyGoesOnAndSaysEachFindingOnce(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh("mkdir s; head -c 60K /dev/urandom | split -a 3 -b 30 - s/f; cp -a s d; rm d/faaa; echo > d/faab")
		b.exits(1, "ringsync verify --json -j 1"+b.overShortLinks(36*kib)+operands).count(`"faaa"`, 1).count(`"faab"`, 1).
			has("logging in again", `"files":2046,"bytes":61380,`, `"differing":1,"missing":1,`).lacks("gave up")
	})
}

func TestRetriesEnd(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; head -c 2M /dev/urandom > s/f")
	for _, c := range []struct {
		command, onLogin, says string
		exit, least, most      int
	}{
		{"sync --retries 0", "", "connection closed; finished", 1, 1, 1},
		{"move --retries 0", "", `\Aringsync: .*connection closed; only files with a safe copy`, 1, 1, 1},
		{"sync --retries 1 --no-resume", "", "gave up after 1 more try", 1, 2, 20},
		{"sync", "exit 255", "could not log in", 2, 1, 1},
		{"sync", `test $(wc -l < logins) = 1 || { echo "me@far: Permission denied (publickey)." >&2; exit 255; }`, "closed; then .*refused", 1, 2, 2},
		{"sync", "test $(wc -l < logins) = 1 || exit 7", "closed; then .*exit code 7", 1, 2, 2},
	} {
		b.sh("rm -rf logins d; echo '" + c.onLogin + "' > on-login")
		b.exits(c.exit, "ringsync "+c.command+b.overShortLinks(300*kib)+"s far:d").has(c.says)
		if got := b.logins(); got < c.least || got > c.most {
			t.Errorf("%v: %d logins", c, got)
		}
	}
}

// To a later try, the new files would look like most of what the destination has.
func TestRetryWaivesNoGuard(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh("mkdir -p s/old; echo > s/stays; (cd s/old; touch $(seq 60)); " + overPipe + operands)
		b.sh("head -c 2M /dev/urandom | split -b 5K - s/new; echo 'test $(wc -l < logins) != 2 || mv s/old old' > on-login")
		b.exits(1, "ringsync sync --delete"+b.overShortLinks(600*kib)+operands).has("would remove 60 files")
		b.sh("diff -r old d/old")
	})
}

func TestRetryRefusesAnotherDestination(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh(filesOfEachSize + "echo 'test $(wc -l < logins) != 3 || { mv d unmounted; mkdir d; }' > on-login")
		b.exits(1, "ringsync move"+b.overShortLinks(600*kib)+operands).has("destination .* no longer the same directory")
		b.sh("test -e s/faa; rmdir d")
	})
}

func TestRetryRefusesAnotherSource(t *testing.T) {
	b := parallelBox(t)
	b.sh(filesOfEachSize + "echo 'test $(wc -l < logins) != 2 || { mv s unmounted; mkdir s; }' > on-login")
	b.exits(1, "ringsync sync"+b.overShortLinks(600*kib)+"far:s d").has("source .* no longer the same directory")
}

func TestRetryRefusesAnotherOfSeveralSources(t *testing.T) {
	forVariants(t, []string{"sync far:s far:disk/t", "move far:s far:disk/t", "snapshot far:s far:disk/t", "sync far:s far:disk"}, func(b *box, command string) {
		b.sh(filesOfEachSize + "mkdir -p disk/t; echo 'test $(wc -l < logins) != 2 || { mv disk unmounted; mkdir -p disk/t; }' > on-login")
		verb, sources, _ := strings.Cut(command, " ")
		b.exits(1, "ringsync "+verb+b.overShortLinks(600*kib)+sources+" d").has("source (far:)?disk(/t)? is no longer the same directory")
	})
}

// A far machine that restarts has lost the note of the tries, and may not have its disks back.
func TestRetryWithoutItsNoteRefusesAnotherDestination(t *testing.T) {
	b := parallelBox(t)
	b.sh(filesOfEachSize + `mkdir d; echo 'export XDG_STATE_HOME=$PWD/state$(wc -l < logins); test $(wc -l < logins) != 3 || { mv d unmounted; mkdir d; }' > on-login`)
	b.exits(1, "ringsync move"+b.overShortLinks(600*kib)+"s far:d").has("destination .* no longer the same directory")
	b.sh("test -e s/faa; rmdir d")
}

func TestRetryWarnsOfNothingThatItFinishes(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s d; head -c 2M /dev/urandom > s/f; head -c 2M /dev/urandom > d/f; touch -d @1 d/f")
	b.sh("ringsync sync --inplace --manifest m" + b.overShortLinks(1500*kib) + "far:s d").has("logging in again").lacks("half updated").lacks("not written")
	b.sh("cmp s/f d/f; ringsync verify --manifest m d")
}

// FUSE numbers directories in the order in which they are looked up, so a remount between two tries changes the numbers.
func TestPipeRetryKnowsATreeOnExFAT(t *testing.T) {
	b := parallelBox(t).asRoot()
	disk := testenv.NewDisk(b, "exfat")
	b.attach("card", disk.Dir)
	b.sh(`mkdir -p s card/other/a/b/c/d/e; head -c 900K /dev/urandom | split -b 100K - s/f; cp -a s card/s; mkfifo paused go
		echo 'test $(wc -l < logins) != 3 || { echo > paused; read < go; }' > on-login`)
	interrupt := func(operands, between string) *running {
		b.sh("rm -f logins")
		disk.Remount()
		run := b.start("ringsync sync" + b.overShortLinks(300*kib) + operands)
		b.sh("read line < paused; " + between)
		disk.Remount()
		b.sh("test -e card/other/a/b/c/d/e || :; echo > go")
		return run
	}
	interrupt("s far:card/d", "").exits(0)
	interrupt("far:card/s back", "").exits(0)
	b.sh("diff -r s card/d; diff -r s back")
	interrupt("s far:card/e", "mv card/e card/e.old; mkdir card/e").exits(1).has("destination .* no longer the same directory")
	interrupt("far:card/s half", "mv card/s card/s.old; mkdir card/s").exits(1).has("source .* no longer the same directory")

	// Two cards of one camera differ only in their files.
	b.sh("mkdir card/c; cp -a s card/c/DCIM")
	interrupt("--delete far:card/c photos", "rm card/c/DCIM/*; cp s/faa card/c/DCIM/next").exits(1).has("source .* no longer the same directory")
	b.sh("cmp s/faa photos/DCIM/faa")

	// The top has the same number on every card.
	interrupt("far:card whole", "rm -r card/*; mkdir card/another").exits(1).has("source .* no longer the same directory")
}

func TestPipeToSeveralDestinationsFetchesOnceOverManyLinks(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s; head -c 5M /dev/urandom > s/f")
	b.sh("ringsync sync"+b.overShortLinks(1500*kib)+"far:s d --also e; cmp s/f d/f; cmp s/f e/f").has("logging in again").count(`received=\d{5}`, 1)
}
