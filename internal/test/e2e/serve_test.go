package e2e

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"ringsync/internal/teach/lab/serve"
	"ringsync/internal/test/testenv"
)

const get = "GET / HTTP/1.1\r\nHost: x\r\n\r\n"

func needRingServer(t *testing.T) {
	t.Helper()
	if report := newBox(t).asStranger().sh("ringsync doctor").text; !strings.Contains(report, "SEND_ZC") {
		testenv.Skip(t, "needs io_uring on Linux 6.0")
	}
}

// server is a "lab serve" on a free port of loopback.
type server struct {
	*box
	process *running
	lines   *bufio.Scanner
	addr    netip.AddrPort
}

func (b *box) serve(flags string) *server { return b.serveAfter("", flags) }

func (b *box) serveAfter(setup, flags string) *server {
	s := &server{box: b, process: &running{Cmd: b.command(setup + "exec ringsync lab serve --addr :0 " + flags), t: b.T}}
	out, err := s.process.StdoutPipe()
	testenv.Check(b, err)
	s.process.Stderr = &s.process.out
	testenv.Check(b, s.process.Start())
	s.lines = bufio.NewScanner(out)
	s.lines.Scan()
	s.addr, err = netip.ParseAddrPort(strings.TrimPrefix(s.lines.Text(), "listening on "))
	testenv.Check(b, err)
	return s
}

// stop demands that no connection is left, and a clean end.
func (s *server) stop() {
	await(s.T, "the connections to close", func() bool {
		testenv.Check(s, s.process.Process.Signal(syscall.SIGUSR1))
		return s.lines.Scan() && strings.Contains(s.lines.Text(), " connections=0")
	})
	testenv.Check(s, s.process.Process.Signal(syscall.SIGTERM))
	s.process.exits(143)
}

func (s *server) dial() *net.TCPConn {
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(s.addr))
	testenv.Check(s, err)
	testenv.Check(s, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

// exchange sends the pieces with pauses between, and returns all that comes back.
func (s *server) exchange(pieces ...string) string {
	conn := s.dial()
	defer conn.Close()
	go func() {
		for _, piece := range pieces {
			_, _ = io.WriteString(conn, piece)
			time.Sleep(time.Millisecond)
		}
		_ = conn.CloseWrite()
	}()
	answer, err := io.ReadAll(conn)
	testenv.Check(s, err)
	return string(answer)
}

func inEveryServer(t *testing.T, setup, protocol string, test func(s *server)) {
	for _, flags := range []string{"epoll", "uring", "uring --sqpoll", "uring --zero-copy"} {
		t.Run(flags, func(t *testing.T) {
			if flags != "epoll" {
				needRingServer(t)
			}
			s := newBox(t).asStranger().serveAfter(setup, "--proto "+protocol+" --model "+flags)
			test(s)
			s.stop()
		})
	}
}

func TestHTTP(t *testing.T) {
	testenv.NeedTools(t, "curl")
	inEveryServer(t, "", "http", func(s *server) {
		for name, c := range map[string]struct {
			pieces []string
			want   string
		}{
			"split":      {strings.Split(get, ""), serve.Response},
			"pipelined":  {[]string{strings.Repeat(get, 5000)}, strings.Repeat(serve.Response, 5000)},
			"body":       {[]string{"POST / HTTP/1.1\r\ncontent-length: 27\r\n\r\n", get, get}, serve.Response + serve.Response},
			"unfinished": {[]string{"GET / HT"}, ""},
		} {
			if got := s.exchange(c.pieces...); got != c.want {
				s.Errorf("%s: got %.100q", name, got)
			}
		}
		output{s.T, s.exchange("GET / HTTP/1.1\r\nX: " + strings.Repeat("x", 100_000))}.has(`\AHTTP/1.1 431 `)
		output{s.T, s.exchange("nonsense\r\n\r\n" + get)}.has(`\AHTTP/1.1 400 `).lacks("200 OK")
		url := "http://" + s.addr.String()
		s.sh("curl -sS --noproxy '*' -w '%{num_connects}\n' " + url + "/a " + url + "/b; curl -sS0 --noproxy '*' " + url).
			has(`\Ahello, world\n1\nhello, world\n0\nhello, world\n\z`)
	})
}

// Together the clients send more than the ring has buffers, and read late.
func TestEchoWithSlowReadersAndResets(t *testing.T) {
	data := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	inEveryServer(t, "", "echo", func(s *server) {
		var clients sync.WaitGroup
		for i := range 6 {
			conn := s.dial()
			clients.Go(func() { _, _ = conn.Write(data) })
			clients.Go(func() {
				defer conn.Close()
				if time.Sleep(100 * time.Millisecond); i%3 == 0 {
					_ = conn.SetLinger(0)
					return
				}
				echoed := make([]byte, len(data))
				if _, err := io.ReadFull(conn, echoed); err != nil || !bytes.Equal(echoed, data) {
					s.Errorf("the echo differs: %v", err)
				}
			})
		}
		clients.Wait()
	})
}

func TestServersRunOutOfDescriptors(t *testing.T) {
	inEveryServer(t, "ulimit -n 32; ", "http", func(s *server) {
		var conns []*net.TCPConn
		for range 60 {
			conns = append(conns, s.dial())
		}
		time.Sleep(50 * time.Millisecond)
		for _, conn := range conns {
			testenv.Check(s, conn.Close())
		}
		// The ring has to accept a connection to find that it has no slot, so one may be lost.
		await(s.T, "an answer", func() bool {
			conn := s.dial()
			defer conn.Close()
			_, _ = io.WriteString(conn, get)
			_, err := io.ReadFull(conn, make([]byte, len(serve.Response)))
			return err == nil
		})
	})
}

func TestServerStopsWhileAClientWillNotRead(t *testing.T) {
	needRingServer(t)
	for _, flags := range []string{"epoll", "uring", "uring --zero-copy"} {
		s := newBox(t).asStranger().serve("--proto echo --model " + flags)
		conn := s.dial()
		testenv.Check(t, conn.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		if _, err := conn.Write(make([]byte, 128<<20)); err == nil {
			t.Errorf("%s took 128 MiB that it could not send back", flags)
		}
		testenv.Check(t, s.process.Process.Signal(syscall.SIGTERM))
		s.process.exits(143)
		testenv.Check(t, conn.Close())
	}
}
