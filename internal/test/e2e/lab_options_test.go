package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"ringsync/internal/teach/lab/serve"
	"ringsync/internal/test/testenv"
)

func TestChainCountsItsCalls(t *testing.T) {
	needRingServer(t)
	b := newBox(t).asStranger()
	out := b.sh("ringsync lab chain --files 70 --size 5000 .").has(`^plain calls +420 `, "equals its source")
	// A signal can end a wait early, which costs another call.
	if calls := out.number(`^chains, 64 at once +(\d+)`); calls < 2 || calls > 20 {
		t.Errorf("%v calls for two batches", calls)
	}
	b.sh(denyRings+"ringsync lab chain --files 2 .").has("^plain calls +12 ", "missing.*seccomp")
	b.sh("ls -A").lacks("ringsync")
}

func TestGivingUpOnARead(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t).asStranger()
	b.sh("ringsync lab models --cancel").has("epoll_wait = 0", "ASYNC_CANCEL = 0", "ASYNC_CANCEL = ENOENT", "LINK_TIMEOUT = ETIME").
		count("READ = ECANCELED", 2).count("READ = 5", 2)
	b.sh(denyRings+"ringsync lab models --cancel").has("epoll_wait = 0", "missing.*seccomp")
}

func TestLabOptionsAreChecked(t *testing.T) {
	b := newBox(t).asStranger()
	for args, want := range map[string]string{
		"chain --size 0":                                             "from 1 to 1M",
		"chain --files 10000 --size 1M":                              "128M in all",
		"net --file-size 16M --connections 100":                      "over 1G",
		"net --file-size 1K --zero-copy":                             "zero-copy",
		"serve --addr :0 --via splice":                               "needs --file-size",
		"serve --addr :0 --file-size 1 --proto echo":                 "needs --proto http",
		"serve --addr :0 --file-size 1 --model uring --via sendfile": "no sendfile",
	} {
		b.exits(2, "ringsync lab "+args).has(want)
	}
}

func TestNetCountsTheWholeProcess(t *testing.T) {
	needRingServer(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t).asStranger()
	out := b.sh("ringsync lab net --short-lived --per-core --connections 3 --duration 10ms")
	const toLoop, toProcess, toCPU = `(?: +\S+){4} +(\S+)`, `(?: +\S+){6} +(\S+)`, `(?: +\S+){7} +(\S+)$`
	for _, model := range []string{"3  epoll", "3  uring"} {
		if out.number(model+toProcess) <= out.number(model+toLoop) || out.number(model+toCPU) <= 0 {
			t.Errorf("%s:\n%s", model, out.text)
		}
	}
	if calls := out.number("3  epoll" + toLoop); calls < 4 { // a connection that lasts needs at most 3
		t.Errorf("%v calls to accept, watch, read, answer and close", calls)
	}
	b.sh("export TMPDIR=.; "+withoutStrace+" lab net --file-size 100K --connections 2 --duration 10ms").
		has(`epoll .* - .* sendfile$`, `epoll .* splice$`, `uring .* splice$`, "missing.*needs strace")
}

func TestServingAFile(t *testing.T) {
	needRingServer(t)
	const size, get = 300_000, "GET / HTTP/1.1\r\n\r\n"
	answer := string(serve.Answer(size))
	head := answer[:len(answer)-size-len("\r\n")] + "Connection: close\r\n\r\n"
	for _, flags := range []string{"--via sendfile", "--via splice", "--model uring"} {
		s := newBox(t).asStranger().serveAfter("export TMPDIR=.; ", fmt.Sprint(flags, " --file-size ", size))
		if got := s.exchange(get + get + "HEAD / HTTP/1.1\r\n\r\n"); got != answer+answer+head {
			t.Errorf("%s: a wrong answer of %d bytes", flags, len(got))
		}
		// This client asks for more than a socket holds, and leaves.
		conn := s.dial()
		_, err := io.WriteString(conn, strings.Repeat(get, 100))
		testenv.Check(t, err)
		if got := s.exchange("GET / HTTP/1.0\r\n\r\n"); got != answer {
			t.Errorf("%s: beside a stalled client, a wrong answer of %d bytes", flags, len(got))
		}
		testenv.Check(t, conn.Close())
		s.stop()
	}
}

func TestPerCorePinsEachThread(t *testing.T) {
	needRingServer(t)
	if runtime.NumCPU() < 2 {
		testenv.Skip(t, "needs two cores")
	}
	for _, flags := range []string{"--model epoll", "--model uring", "--model uring --sqpoll"} {
		s := newBox(t).asStranger().serve("--per-core " + flags)
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.process.Process.Pid))
		testenv.Check(t, err)
		cores, want := map[string]bool{}, min(runtime.NumCPU(), 64)
		await(t, "a thread on each core with "+flags, func() bool { // an SQPOLL thread pins itself when it first runs
			for _, thread := range threads {
				status, _ := os.ReadFile(thread) // a thread may have ended
				cores[string(regexp.MustCompile(`Cpus_allowed_list:\s+\d+\n`).Find(status))] = true
			}
			delete(cores, "")
			return len(cores) >= want
		})
		s.stop()
	}
}
