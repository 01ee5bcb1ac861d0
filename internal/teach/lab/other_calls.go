package lab

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// longestTrace is enough for a steady rate, and keeps a second run from doubling the wait.
const longestTrace = 500 * time.Millisecond

// otherCalls measures the system calls for each request that a server makes
// outside its loop. They are the Go runtime's, and a program cannot count those itself.
//
// Stopping at every call would slow the loop, and the runtime answers slow
// calls with more of its own. So a seccomp filter lets the loop's calls by, and
// strace stops only at the rest. Even so, nothing is timed in this run.
func (l Lab) otherCalls(server netServer, load loadPlan) (float64, error) {
	if _, err := exec.LookPath("strace"); err != nil {
		return 0, errors.New("it needs strace, which is not installed")
	}
	fd, err := unix.MemfdCreate("trace", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, os.NewSyscallError("memfd_create", err)
	}
	log := os.NewFile(uintptr(fd), "trace")
	defer log.Close()
	// With -D the server stays our child, so that it gets our signals.
	strace := []string{"strace", "-D", "-f", "-qq", "--seccomp-bpf", "-o", "/proc/self/fd/3",
		"-e", "raw=all", "-e", "signal=SIGUSR1", "-e", "trace=!" + server.loopCalls()}
	process, err := l.startServer(server.flags, strace, log)
	if err != nil {
		return 0, err
	}
	l.Duration = min(l.Duration, longestTrace)
	result, err := l.loadServer(process, load)
	process.stop()
	if err != nil {
		return 0, err
	}
	calls, err := callsBetweenReports(log)
	return float64(calls) / result.requests, err
}

// loopCalls names the calls that the server's loop counts itself. The few that the
// runtime makes under the same names go uncounted. arm64 lacks the name after "?".
func (s netServer) loopCalls() string {
	if s.model == "uring" {
		return "io_uring_enter,pipe2,close"
	}
	return "?epoll_wait,epoll_pwait,epoll_ctl,accept4,read,write,shutdown,close,sendfile,splice,pipe2"
}

// callsBetweenReports counts the calls in a trace between its first two signals.
// Those asked the server for its counts, so they mark the same stretch of time.
func callsBetweenReports(trace io.Reader) (calls int, err error) {
	reports := 0
	lines := bufio.NewScanner(trace)
	for reports < 2 && lines.Scan() {
		switch line := lines.Text(); {
		case strings.Contains(line, "--- SIGUSR1"):
			reports++
		case reports == 1 && !strings.Contains(line, " resumed>"): // the second half of a call that was counted
			calls++
		}
	}
	if reports < 2 {
		return 0, errors.Join(errors.New("strace's output is incomplete"), lines.Err())
	}
	return calls, nil
}
