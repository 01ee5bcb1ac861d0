package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// watching is a watch of s and d that has finished its first sync. It prints to "log".
type watching struct {
	*box
	process *running
}

func (b *box) watch(flags string) *watching { return b.watchUnder("", flags) }

func (b *box) watchUnder(wrapper, flags string) *watching {
	b.sh(": > log")
	w := &watching{b, b.start(wrapper + " ringsync watch --engine=" + b.engine + " s d " + flags + " >> log 2>&1")}
	w.awaitLog("synced ")
	return w
}

func (w *watching) log() output {
	data, err := os.ReadFile(w.path("log"))
	testenv.Check(w, err)
	return printed(w.T, string(data))
}

func (w *watching) awaitLog(text string) {
	w.Helper()
	await(w.T, "the log to say "+text, func() bool { return strings.Contains(w.log().text, text) })
}

// until waits for a shell condition.
func (w *watching) until(condition string) {
	w.Helper()
	defer func() {
		if w.Failed() {
			w.Log(w.log().text)
		}
	}()
	await(w.T, condition, func() bool { return w.command(condition).Run() == nil })
}

// converges uses verify only to know when to look, since a snapshot needs a tree that holds still.
func (w *watching) converges() {
	w.Helper()
	w.until("ringsync verify --strict s d")
	w.awaitRounds()
	w.expectCopy("s", "d")
}

// awaitRounds waits for the end of each round that an earlier edit causes. Not every round prints, but they take
// turns. So it gives s a new time, which arrives with the last of those edits, and then another, which arrives after them.
func (w *watching) awaitRounds() {
	w.Helper()
	for range 2 {
		mark := w.modified("s").Add(-time.Second)
		testenv.Check(w, os.Chtimes(w.path("s"), mark, mark))
		await(w.T, "a later round", func() bool { return w.modified("d").Equal(mark) })
	}
}

func (b *box) modified(name string) time.Time {
	info, err := os.Stat(b.path(name))
	testenv.Check(b, err)
	return info.ModTime()
}

func (w *watching) signal(signal syscall.Signal) { testenv.Check(w, w.process.Process.Signal(signal)) }

func (w *watching) stop() output {
	w.signal(syscall.SIGTERM)
	w.process.exits(143)
	return w.log()
}

func TestWatchIsNotWokenThroughTee(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/logs s/work; : > s/logs/log; ln -s s/logs/log log")
	w := &watching{b, b.start(`bash -c 'exec 3>>s/data; exec ringsync watch --rescan 0 s d > >(cat | setsid tee -a s/logs/log > /dev/null)'`)} // timeout and sudo part a pipeline's group too
	w.awaitLog("synced ")
	w.awaitRounds()
	b.sh("cp d/logs/log before")
	for _, name := range []string{"1", "2", "3"} { // each is reported, and only a round that the report woke would copy the log
		b.sh("touch s/work/" + name)
		w.until("test -e d/work/" + name)
	}
	b.sh("test $(wc -l < d/logs/log) -le $(($(wc -l < before) + 1)); echo news >> s/data")
	w.until("grep news d/data") // the readers have it open too, but do not write to it
	w.stop()
}

func TestWatchReconcilesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a s/b/c; echo 1 | tee s/a/f s/b/f s/b/c/f s/b/c/g")
	w := b.watch("--rescan 0")
	b.exits(2, "$SYNC s/a d").has("another run")
	b.sh("echo stale > d/a/f; echo 22 > new; mv new s/b/c/f")
	w.until("cmp s/b/c/f d/b/c/f")
	b.sh("rm s/b/f; mkdir -p s/new/deep; echo 3 > s/new/deep/f")
	w.until("test -f d/new/deep/f")
	w.awaitRounds()
	b.sh("test -f d/b/f; grep stale d/a/f") // nothing is deleted unasked, and nothing rescanned
	w.stop().has("^synced 1 files 3 bytes .* unchanged=1 replaced=1$")
}

func TestWatchRescansOnATimer(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 > s/f")
	w := b.watch("--rescan 100ms")
	time.Sleep(300 * time.Millisecond)
	w.log().count("^synced", 1) // a round that changes nothing says nothing
	b.sh("rm d/f")
	w.converges()
	w.stop()
}

func TestWatchConvergesAfterRandomBursts(t *testing.T) {
	seeded(t, 12)
	b := newBox(t)
	b.sh("mkdir s; : > s/anchor")
	w := b.watch("--delete --rescan 0")
	rapid.Check(t, func(t *rapid.T) {
		for range 3 {
			b.sh("cd s; " + edits(t))
		}
		w.converges()
	})
	w.stop()
}

func TestWatchKeepsHardLinks(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a s/b s/c; echo 1 > s/a/f")
	w := b.watch("--delete --rescan 0")
	for _, edit := range []string{"ln s/a/f s/b/f", "echo 2 >> s/b/f", "chmod 600 s/a/f", "mv s/b s/c/b", "cp -p s/a/f new; mv new s/a/f"} {
		b.sh(edit)
		w.converges()
	}
	w.stop()
}

func TestWatchSurvivesQueueOverflow(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/noisy s/quiet; touch s/noisy/a s/noisy/b")
	queued := int(b.sh("cat /proc/sys/fs/inotify/max_queued_events").number(`(\d+)`))
	w := b.watch("--rescan 0")
	w.process.whilePaused(func() {
		for i := range queued + 100 { // alternating, or the kernel would merge them
			testenv.Check(t, os.Chmod(b.path("s/noisy/"+"ab"[i%2:][:1]), 0o644))
		}
		b.sh("mkdir -p s/quiet/tree; echo 1 > s/quiet/tree/f")
	})
	w.converges()
	b.sh("echo 22 > s/quiet/tree/f")
	w.converges()
	w.stop()
}

func TestWatchWithoutEnoughWatches(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "unshare")
	b := newBox(t).asRoot()
	// The limit belongs to a user namespace of the test's own.
	b.sh(`mkdir -p s/a/b/c/d; printf 'echo 2 > /proc/sys/user/max_inotify_watches\nexec "$@"' > limited`)
	w := b.watchUnder("unshare -Ur sh -e limited", "--rescan 0")
	b.sh("echo 1 > s/a/b/c/d/f")
	w.converges()
	w.stop().count("not every directory can be watched", 1)
}

func TestWatchIsNotStarved(t *testing.T) {
	b := newBox(t)
	b.sh("mkdir s; head -c 20M /dev/urandom > s/busy")
	w := b.watch("--rescan 0")
	writer := b.start("sh -c 'while :; do echo x >> s/busy; done'")
	for i := range 3 {
		b.sh(fmt.Sprintf("sleep 0.1; echo 1 > s/calm%d", i))
		w.until(fmt.Sprintf("test -s d/calm%d", i))
	}
	testenv.Check(t, writer.Process.Kill())
	writer.exits(-1)
	w.converges()
	w.stop()
}

func TestWatchDoesNotTakeAbsenceForDeletion(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--delete", "--delete --force-delete"} {
		b := newBox(t)
		b.sh("mkdir s; echo 1 > s/f")
		w := b.watch(flags)
		b.sh("mv s/f .")
		w.awaitLog("is empty")
		w.process.whilePaused(func() { b.sh("mv s old; mkdir s; echo 2 > s/other") })
		w.process.exits(1)
		w.log().has("no longer the same directory")
		b.sh("ls d").has(`\Af\n\z`)
	}
}

func TestWatchSparesAMountThatWentAway(t *testing.T) {
	b := newBox(t).asRoot()
	testenv.Mount(t, b.path("s/disk"), "-t", "tmpfs", "tmpfs")
	b.sh("echo 1 > s/disk/f; echo 1 > s/gone")
	w := b.watch("--delete")
	b.sh("umount s/disk; rm s/gone")
	w.until("test ! -e d/gone")
	b.sh("rmdir s/disk; echo 2 > s/last")
	w.until("test -e d/last")
	w.awaitRounds()
	w.stop()
	b.sh("test -f d/disk/f")
}

func TestWatchNoticesARecreatedSource(t *testing.T) {
	t.Parallel()
	b := newBox(t).onDisk()
	b.sh("mkdir s; echo 1 > s/f; sleep 0.02")
	w := b.watch("--delete")
	w.process.whilePaused(func() {
		b.sh("rm -r s; mkdir s; echo 2 > s/new") // likely with the same inode number
	})
	w.process.exits(1)
	b.sh("test -f d/f")
}

func TestWatchCountsOnlySelectedEntriesAsContent(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 | tee s/f s/.cache")
	w := b.watch("--delete --force-delete --exclude .cache")
	b.sh("rm s/f")
	w.awaitLog("is empty")
	b.sh("test -f d/f; echo 2 > s/.ringsync-notes")
	w.until("test -f d/.ringsync-notes")
	w.stop()
}

func TestWatchLeavesTheCopyOfAnAbsentMountAlone(t *testing.T) {
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/m; echo stale > s/m/k; ln -s ../other s/link")
	testenv.Mount(t, b.path("s/m"), "-t", "tmpfs", "-o", "mode=700", "tmpfs")
	testenv.Mount(t, b.path("other"), "-t", "tmpfs", "tmpfs")
	b.sh("echo precious | tee s/m/k other/k")
	w := b.watch("-L --delete --rescan 100ms")
	b.untouched("d", func() {
		w.process.whilePaused(func() {
			b.sh("umount -l s/m other")
		})
		w.awaitLog("s/link was a mount")
		w.awaitLog("s/m was a mount")
		testenv.Mount(t, b.path("s/m"), "-t", "tmpfs", "tmpfs")
		time.Sleep(300 * time.Millisecond)
	})
	w.stop()
}

func TestWatchOutlastsAFileBeingReplaced(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("echo 1 > s")
	w := b.watch("")
	b.sh("mv s s~; sleep 0.3; echo 22 > s")
	w.until("cmp s d")
	w.stop()
}

// BenchmarkWatch reports how long one edit in a tree of 100,000 files takes to
// arrive, and the CPU time that the watch uses over two idle seconds.
func BenchmarkWatch(b *testing.B) {
	dir := b.TempDir()
	for i := range 100_000 {
		sub := fmt.Sprintf("%s/s/%d/%d", dir, i/5000, i/100)
		if i%100 == 0 {
			testenv.Check(b, os.MkdirAll(sub, 0o755))
		}
		testenv.Check(b, os.WriteFile(fmt.Sprintf("%s/%d", sub, i), nil, 0o644))
	}
	watch := exec.Command("ringsync", "watch", dir+"/s", dir+"/d")
	out, err := watch.StdoutPipe()
	testenv.Check(b, err)
	testenv.Check(b, watch.Start())
	defer func() { _, _ = watch.Process.Signal(syscall.SIGTERM), watch.Wait() }()
	summaries := bufio.NewScanner(out)
	summaries.Scan()

	var delays []time.Duration
	for b.Loop() {
		start, content := time.Now(), strings.Repeat("x", len(delays)+1)
		testenv.Check(b, os.WriteFile(dir+"/s/7/350/35000", []byte(content), 0o644))
		summaries.Scan()
		if got, _ := os.ReadFile(dir + "/d/7/350/35000"); string(got) != content {
			b.Fatal("the edit did not arrive")
		}
		delays = append(delays, time.Since(start))
	}
	b.ReportMetric(slices.Max(delays).Seconds()*1000, "worst-ms")

	cpu := func() time.Duration {
		var used unix.Timespec
		testenv.Check(b, unix.ClockGettime(int32(^watch.Process.Pid<<3|2), &used)) // that process's CPU clock
		return time.Duration(used.Nano())
	}
	time.Sleep(time.Second)
	before := cpu()
	time.Sleep(2 * time.Second)
	b.ReportMetric((cpu()-before).Seconds()*1000, "idle-cpu-ms")
}

func TestWatchKeepsTheOldCopyOfAFailedMoveInLaterRounds(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/x s/y; echo precious > s/x/a")
	w := b.watch("--delete --rescan 0")
	w.process.whilePaused(func() {
		b.sh("chmod 0 s/x/a; mv s/x/a s/y/a")
	})
	w.awaitLog("failed=1")
	b.sh("grep precious d/x/a")
	for _, name := range []string{"n", "next"} { // the second round shows that the first has ended
		b.sh("touch s/x/" + name)
		w.until("test -f d/x/" + name)
	}
	w.stop()
	b.sh("grep precious d/x/a")
}

func TestWatchDoesNotCountADesktopFileAsContent(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 | tee s/f s/.directory")
	w := b.watch("--delete --rescan 0")
	b.sh("rm s/f")
	w.until("grep 'is empty' log || test ! -e d/f")
	w.stop()
	b.sh("test -f d/f")
}
