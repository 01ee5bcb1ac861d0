package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestLabProxy(t *testing.T) {
	b := newBox(t).asStranger()
	const brief, toPieces, toCalls = "ringsync lab proxy --connections 1 --duration 10ms", `(?: +\S+){4} +(\S+)`, `(?: +\S+){5} +(\S+)`
	b.sh(denyRings+brief).has("^Predict first", "1  epoll", "missing.*seccomp")
	b.exits(2, "ringsync lab proxy --connections 1001").has("from 1 to 1000")
	needRingServer(t)
	out := b.sh(brief)
	// The proxy counts a piece and its calls before the client can see it.
	if out.number("1  epoll"+toPieces) != 2 || out.number("1  uring"+toPieces) != 2 || out.number("1  epoll"+toCalls) < 4 || out.number("1  uring"+toCalls) <= 0 {
		t.Errorf("a request is two pieces, which epoll must read and write:\n%s", out.text)
	}
}

func TestLabProxyPassesEverythingOn(t *testing.T) {
	needRingServer(t)
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	b := newBox(t).asStranger()
	echo := b.serve("--proto echo")
	for _, model := range []string{"epoll", "uring"} {
		proxy := b.serve(fmt.Sprint("--model ", model, " --forward ", echo.addr.Port()))
		leaver := proxy.dial()
		_, err := io.WriteString(leaver, "unread")
		testenv.Check(t, err)
		// The echo ends only if the proxy passes on the end of each direction.
		if got := proxy.exchange(string(data)); got != string(data) {
			t.Errorf("%s: a wrong echo of %d bytes", model, len(got))
		}
		testenv.Check(t, leaver.SetLinger(0))
		testenv.Check(t, leaver.Close())
		proxy.stop()
	}
	testenv.Check(t, echo.process.Process.Signal(syscall.SIGTERM))
	echo.process.exits(143)
}

func TestLabHandoff(t *testing.T) {
	b := newBox(t).asStranger()
	const brief, toCalls, toSQEs = "ringsync lab handoff --duration 10ms", `(?: +\S+){4} +(\S+)`, `(?: +\S+){5} +(\S+)`
	b.sh(denyRings+brief).has("^Predict first", "64  eventfd, plain calls", "missing.*seccomp")
	needRingServer(t)
	out := b.sh(brief)
	for way, sqes := range map[string]float64{"1  MSG_RING": 2, "64  MSG_RING": 128, "64  eventfd in rings": 4, "64  eventfd, plain calls": 0} {
		if out.number(way+toSQEs) != sqes || out.number(way+toCalls) < 2 {
			t.Errorf("%s: want %v SQEs, and a call in each thread:\n%s", way, sqes, out.text)
		}
	}
}
