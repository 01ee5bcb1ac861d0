package examples

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ringsync/internal/test/testenv"
)

// programs is a directory that holds the built examples.
type programs string

// TestPrograms builds the copy that the packages ship, which can import nothing else of ringsync.
func TestPrograms(t *testing.T) {
	testenv.NeedTools(t, "go", "strace")
	testenv.NeedRing(t)
	dir := t.TempDir()
	testenv.Run(t, "../packaging/examples.sh", dir+"/src")
	testenv.Run(t, "env", "CGO_ENABLED=0", "go", "-C", dir+"/src", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "./...")
	p := programs(dir)
	testenv.Check(t, os.WriteFile(dir+"/data", random(1<<20+7), 0o644))

	// strace plays the kernel that interrupts a call, or denies it.
	const interrupted = "strace -f -o /dev/null -e inject=io_uring_enter:error=EINTR:when=1+2 "
	const denied = "strace -f -o /dev/null -e inject=io_uring_setup:error=EPERM "
	const short = "/sys/devices/system/cpu/online" // it claims a page, and holds a few bytes
	for _, test := range []struct {
		name, script string
		status       int
		says         string
	}{
		{"netpoller", "./netpoller", 0, "hello"},
		{"cat", "./cat data | cmp - data", 0, ""},
		{"cat of a pipe", "cat data | ./cat /dev/stdin | cmp - data", 0, ""},
		{"cat interrupted", interrupted + "./cat data | cmp - data", 0, ""},
		{"cat of a directory", "./cat .", 1, "read .: is a directory"},
		{"cat denied", denied + "./cat data", 1, "ringsync doctor"},
		{"copy", "./copy data a; cmp data a", 0, ""},
		{"copy of nothing", ": > empty; ./copy empty b; cmp empty b", 0, ""},
		{"copy with a cancelled link", "./copy " + short + " c; cat " + short + " | cmp - c", 0, ""},
		{"copy interrupted", interrupted + "./copy data d; cmp data d", 0, ""},
		{"copy whose last write is short", "head -c 1000 data > small; trap '' XFSZ; ulimit -f 1; ./copy small e", 1, "write: file too large"},
		{"copy onto itself", "./copy data data", 1, "file exists"},
		{"copy denied", denied + "./copy data f", 1, "ringsync doctor"},
		{"echo-ring denied", denied + "./echo-ring 0", 1, "ringsync doctor"},
		{"probe of no opcode", "./probe 256", 1, "from 0 to 255"},
		{"exercises", "./exercises", 1, "4_ring.go     not written yet"},
		{"exercises denied", denied + "./exercises", 1, "ringsync doctor"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cmd := p.command(t, "/bin/sh", "-ec", test.script)
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != test.status || !strings.Contains(string(out), test.says) {
				t.Errorf("%v, want status %d and %q:\n%s", err, test.status, test.says, out)
			}
		})
	}
	for _, name := range []string{"echo-epoll", "echo-ring"} {
		t.Run(name, func(t *testing.T) { testEcho(t, p.serve(t, name)) })
	}
}

func testEcho(t *testing.T, dial func() *net.TCPConn) {
	// This client sends until nothing more fits, so the server's send to it has to wait.
	slow, data, sent := dial(), random(1<<20), 0
	for {
		testenv.Check(t, slow.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		n, err := slow.Write(data[sent%len(data):])
		if sent += n; os.IsTimeout(err) {
			break
		}
		testenv.Check(t, err)
	}

	// Meanwhile others come and go: more than the server has room for at once, and half with a reset.
	for i := range 300 {
		conn, reply := dial(), make([]byte, 3)
		_, err := conn.Write(data[i : i+3])
		testenv.Check(t, err)
		if _, err := io.ReadFull(conn, reply); err != nil || !bytes.Equal(reply, data[i:i+3]) {
			t.Fatalf("client %d got %q, %v", i, reply, err)
		}
		testenv.Check(t, conn.SetLinger(-(i % 2)))
		testenv.Check(t, conn.Close())
	}

	testenv.Check(t, slow.CloseWrite())
	got, err := io.ReadAll(slow)
	if err != nil || !bytes.Equal(got, bytes.Repeat(data, sent/len(data)+1)[:sent]) {
		t.Errorf("sent %d bytes, and got %d others: %v", sent, len(got), err)
	}
}

func (p programs) command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a hang is a failure
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = string(p), time.Second
	return cmd
}

// serve starts a server that ends with the test.
func (p programs) serve(t *testing.T, name string) (dial func() *net.TCPConn) {
	cmd := p.command(t, filepath.Join(string(p), name), "0")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed, which is an error
	line, _ := bufio.NewReader(out).ReadString('\n')
	port, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on 127.0.0.1:")
	if !ok {
		t.Fatalf("not on loopback: %q", line)
	}
	return func() *net.TCPConn {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		testenv.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		testenv.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return conn.(*net.TCPConn)
	}
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // it never fails
	return data
}
