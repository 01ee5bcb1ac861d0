package e2e

import (
	"bufio"
	"cmp"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestWatchCatchesUpForASync(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a; echo 1 | tee s/a/f s/gone; ln s/a/f outside; ln -s s link")
	w := b.watch("--delete --exclude '*.o' --rescan 0")
	const sync = "$SYNC --exclude '*.o' "

	b.sh("echo 22 >> outside") // which makes no event
	b.untouched("d", func() {
		b.sh(sync + "-n s d").has("^copy a/f")
		b.exits(2, "$SYNC --exclude '*.a' s d").has(`watch .*process \d+.* differs .* in --exclude`)
		b.exits(2, sync+"--verify s d").has("differs .* in --verify;")
	})
	respelled := cmp.Or(ifLocal("link/ s/../d/"), "./s/ ./d/") // where a far path leads is not known here
	b.sh(sync+"-v "+respelled+"; cmp outside d/a/f").has("^copy a/f", "^synced 1 files").lacks("with its own")
	b.sh("rm s/gone; touch s/x.o; $SYNC s d; test ! -e d/gone; test ! -e d/x.o").has("with its own --exclude")

	b.sh("mkdir s/b; echo 1 > new; chmod 0 new; mv new s/b")
	w.awaitLog("failed=1")
	b.exits(1, sync+"s d").has("s/b/new: permission denied")
	b.sh("chmod 644 s/b/new; " + sync + "s d; cmp s/b/new d/b/new")

	w.process.whilePaused(func() { b.exits(2, sync+"s d").has("is stopped") })
	b.sh(sync + "s d")
	w.stop()
}

func TestWatchFailsASyncForDeletionsItLeavesUndone(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; touch s/a s/b s/c")
	w := b.watch("--delete --max-delete 1 --rescan 0")
	w.process.whilePaused(func() { b.sh("rm s/a s/b") })
	w.awaitLog("without those deletions")
	b.exits(1, "$SYNC --delete s d").has("without those deletions")
	w.stop()
}

func TestWatchThatEndsLeavesTheWorkToTheSync(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; head -c 3M /dev/urandom > s/f")
	watch := b.start("ringsync watch " + ifLocal("--reflink never") + " --bwlimit 10K s d")
	await(t, "the first round", func() bool { return b.command("test -d d").Run() == nil })
	screen, tty := testenv.Terminal(t)
	sync := b.startWith("ringsync sync --no-progress s d", tty, tty)
	awaitLine(t, bufio.NewScanner(screen), "waiting for the watch")
	testenv.Check(t, watch.Process.Signal(syscall.SIGTERM))
	watch.exits(143)
	sync.exits(0)
	b.expectCopy("s", "d")
}

func TestWatchDoesNotServeAnotherUser(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	b := newBox(t)
	b.sh("mkdir s; echo 1 > s/f")
	w := b.watch("")
	b.asRoot().exits(2, "$SYNC s d").has("another run")
	w.stop()
}

// awaitLine returns the lines up to the first that has the text.
func awaitLine(t *testing.T, screen *bufio.Scanner, text string) output {
	var lines []string
	for screen.Scan() {
		if lines = append(lines, screen.Text()); strings.Contains(screen.Text(), text) {
			break
		}
	}
	return printed(t, strings.Join(lines, "\n")).has(text)
}

func TestWatchNamesItsChangesOnATerminal(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; cd s; touch $(seq 12)")
	keyboard, tty := testenv.Terminal(t)
	watch, screen := b.startWith("ringsync watch --no-progress s d", tty, tty), bufio.NewScanner(keyboard)
	awaitLine(t, screen, "Copied").count(`^\d\d:\d\d:\d\d (copy|mkdir) `, 10).has(`^[\d:]+ and \d more$`, `^[\d:]+ Copied 12 files`)
	b.sh(`echo 1 > new; mv new "$(printf 's/a\033[2Jb')"`)
	awaitLine(t, screen, "Copied").has(`\A[\d:]+ copy .*2Jb.*\n[\d:]+ Copied 1 file`).lacks("\x1b")
	watch.stopWith(syscall.SIGTERM, "watch")
}

func TestPipeWatchKnowsAFarPathFromTheHomeAndFromTheTop(t *testing.T) {
	forVariants(t, []string{"s far:d, s far:$PWD/home/d/", "s far:$PWD/home/d, s far:~/d", "far:s d, far:$PWD/home/s d", "far:$PWD/home/s far:d, far:s far:$PWD/home/d"}, func(b *box, spellings string) {
		watched, synced, _ := strings.Cut(spellings, ", ")
		const login = `-e 'sh rsh' --remote-path 'exec ringsync' `
		b.sh(`mkdir -p s home/s; echo 1 | tee s/f home/s/f; : > log; echo 'echo >> logins; cd home; HOME=$PWD exec sh -c "$2"' > rsh`)
		w := &watching{b, b.start("ringsync watch " + login + watched + " >> log 2>&1")}
		w.awaitLog("synced ")
		b.sh("rm logins; ringsync sync " + login + synced + "; test ! -e logins")
		b.sh("ringsync sync " + login + "s far:$PWD/other; test -e other/f")
		w.stop()
	})
}
