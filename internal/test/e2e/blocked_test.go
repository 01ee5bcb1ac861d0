package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// fullPipe returns a pipe that takes no more, and whose reader never reads.
func fullPipe(t *testing.T, blocking bool) *os.File {
	var ends [2]int
	testenv.Check(t, unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK))
	for err := error(nil); err == nil; {
		_, err = unix.Write(ends[1], make([]byte, 4096))
	}
	pipe := os.NewFile(uintptr(ends[1]), "full pipe")
	t.Cleanup(func() { _, _ = pipe.Close(), unix.Close(ends[0]) })
	testenv.Check(t, unix.SetNonblock(ends[1], !blocking))
	return pipe
}

// stoppedTerminal is one on which Ctrl-S has been typed.
func stoppedTerminal(t *testing.T) *os.File {
	_, tty := testenv.Terminal(t)
	testenv.Check(t, unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF))
	return tty
}

// awaitBlockedIn waits until one of ringsync's threads sleeps in a system call
// whose number and first arguments are the given ones.
func (r *running) awaitBlockedIn(calls ...string) {
	r.t.Helper()
	looks := 0
	await(r.t, "ringsync to block", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", r.Process.Pid))
		for _, thread := range threads {
			current, _ := os.ReadFile(thread)
			for _, call := range calls {
				if strings.HasPrefix(string(current), call+" ") {
					looks++
					return looks >= 20 // a call that merely passes is not seen so often
				}
			}
		}
		looks = 0
		return false
	})
}

func (b *box) startWith(command string, stdout, stderr *os.File) *running {
	r := &running{Cmd: b.command("export TERM=xterm; exec " + command), t: b.T}
	r.Stdout, r.Stderr = stdout, stderr
	if stderr == nil {
		r.Stderr = &r.out
	}
	testenv.Check(b, r.Start())
	return r
}

func (r *running) stopWith(signal syscall.Signal, command string) output {
	r.t.Helper()
	testenv.Check(r.t, r.Process.Signal(signal))
	if strings.HasPrefix(command, "rsync") {
		return r.exits(20)
	}
	return r.exits(128 + int(signal))
}

func writesToOutput() []string {
	return []string{fmt.Sprint(unix.SYS_WRITE, " 0x1"), fmt.Sprint(unix.SYS_WRITE, " 0x2")}
}

func readsInput() string { return fmt.Sprint(unix.SYS_READ, " 0x0") }

const filesToReplace = "mkdir s d scratch; for f in a b c d e; do echo old > d/$f; head -c 1M /dev/urandom > s/$f; done"

func TestSignalEndsBlockedOutput(t *testing.T) {
	t.Parallel()
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
	for i, command := range []string{
		"sync -v s d", "sync --json s d", "sync --trace s d", "sync --bwlimit 1M --reflink never s d", "sync missing d", "watch -v s d",
		"verify s d", "scan s", "rsync -av s/ d/", "rsync -a --info=progress2 --bwlimit 1M s/ d/", "rsync --version", "rsync --nonsense",
		"bench --scratch scratch --mode warm s", "lab models", "doctor d", "--help", "--version", "man", "nonsense",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(command, "--trace") {
				testenv.NeedRing(t)
			}
			b := newBox(t)
			b.sh(filesToReplace)
			blocked := stoppedTerminal(t)
			if i%2 == 0 {
				blocked = fullPipe(t, true)
			}
			run := b.startWith("env --default-signal=HUP TMPDIR=scratch ringsync "+command, blocked, blocked) // the tests may run under nohup
			run.awaitBlockedIn(writesToOutput()...)
			run.stopWith(signals[i%len(signals)], command)
			b.sh("ls -A scratch; find d -name '.ringsync*'").lacks(".")
		})
	}
}

func TestSignalIsReportedPastBlockedOutput(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(filesToReplace)
	run := b.startWith("ringsync sync -v s d", fullPipe(t, true), nil)
	run.awaitBlockedIn(writesToOutput()...)
	run.stopWith(syscall.SIGTERM, "sync").has("stopped by a signal")
}

// On a non-blocking pipe it is Go that waits, and not the kernel.
func TestSignalEndsBlockedOutputThatIsNonBlocking(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 > s/f")
	run := b.startWith("ringsync watch -v s d", fullPipe(t, false), nil)
	await(t, "the destination", func() bool { _, err := os.Stat(b.path("d")); return err == nil })
	run.stopWith(syscall.SIGTERM, "watch")
}

func TestSignalEndsBlockedInput(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"sync --files-from fifo s d", "sync --json --exclude-from - s d <>fifo", "watch --include-from fifo s d", "scan --files-from fifo s",
		"verify --manifest fifo s", "verify --manifest - s <>fifo", "verify --exclude-from fifo s s2",
		"rsync -a --files-from fifo s d", "rsync -a --exclude-from - s d <>fifo", "rsync -a -f '. fifo' s d",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.sh("mkdir s s2; echo 1 > s/f; mkfifo fifo")
			run := b.start("ringsync " + command)
			run.awaitBlockedIn(fmt.Sprint(unix.SYS_OPENAT), readsInput())
			run.stopWith(syscall.SIGTERM, command)
			b.sh("test ! -e d")
		})
	}
}

func TestSignalEndsBenchWhileItMakesATree(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir scratch")
	run := b.start("ringsync bench --scratch scratch --mode warm --workload small")
	await(t, "the first file", func() bool { made, _ := filepath.Glob(b.path("scratch/*/1")); return made != nil })
	run.stopWith(syscall.SIGTERM, "bench").lacks("round")
	b.sh("ls -A scratch").lacks(".")
}

func TestHelpThatCannotBeWrittenFails(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"--help", "sync --help", "--version"} {
		newBox(t).exits(1, "ringsync "+command+" >/dev/full").has("o space left")
	}
}
