package sshlab_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

func ssh(t *testing.T, s *sshlab.Server, command string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "sh", "-c", "exec "+s.Rsh()+` "$@"`, "sh", s.Host, command)
}

func expect(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

// talk starts a command, and returns its input and output.
func talk(t *testing.T, cmd *exec.Cmd) (io.Writer, *bufio.Reader) {
	in, err := cmd.StdinPipe()
	testenv.Check(t, err)
	out, err := cmd.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return in, bufio.NewReader(out)
}

func line(t *testing.T, out *bufio.Reader) string {
	t.Helper()
	got, err := out.ReadString('\n')
	testenv.Check(t, err)
	return strings.TrimSpace(got)
}

func TestEnvironment(t *testing.T) {
	testenv.NeedSSH(t)
	home := t.TempDir()
	testenv.Check(t, os.WriteFile(home+"/.bashrc", []byte("echo noise"), 0o600))
	const odd = `a "b" \c 'd' #e %h $f`
	s, err := sshlab.Start(t.Context(), home+"/with space", sshlab.Options{Env: []string{"HOME=" + home, "ODD=" + odd}})
	testenv.Check(t, err)
	defer s.Close()
	expect(t, ssh(t, s, "printenv HOME ODD"), home+"\n"+odd+"\n")
}

func TestForcedCommand(t *testing.T) {
	s := testenv.NewSSH(t, sshlab.Options{ForcedCommand: `printf '%s\n' "not $SSH_ORIGINAL_COMMAND"`})
	expect(t, ssh(t, s, "this"), "not this\n")
}

func TestAnotherKeyIsRefused(t *testing.T) {
	s := testenv.NewSSH(t, sshlab.Options{})
	key := filepath.Join(filepath.Dir(s.Config), "client_key")
	testenv.Check(t, os.Remove(key))
	testenv.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	if out, err := ssh(t, s, "true").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("Permission denied (publickey)")) {
		t.Fatalf("got %q and %v", out, err)
	}
}

func TestBytesArriveAndAreCounted(t *testing.T) {
	s := testenv.NewSSH(t, sshlab.Options{Delay: 4 * time.Millisecond})
	sent := make([]byte, 40<<20) // more than the queue holds
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	const back = 3 << 20
	cmd := ssh(t, s, fmt.Sprint("tail -c ", back))
	cmd.Stdin = bytes.NewReader(sent)
	got, err := cmd.Output()
	testenv.Check(t, err)
	if !bytes.Equal(got, sent[len(sent)-back:]) {
		t.Error("the bytes changed")
	}
	testenv.Check(t, s.AwaitIdle(t.Context()))
	near := func(got, want int64) bool { return got > want && got < want+want/20 }
	if up, down := s.Bytes(); !near(up, int64(len(sent))) || !near(down, back) || s.Logins() != 1 {
		t.Errorf("%d bytes up and %d down, in %d logins", up, down, s.Logins())
	}
}

func TestDelayStallAndDrop(t *testing.T) {
	const delay, stall = 40 * time.Millisecond, 200 * time.Millisecond
	s := testenv.NewSSH(t, sshlab.Options{Delay: delay})
	in, out := talk(t, ssh(t, s, "echo ready; cat"))
	line(t, out)
	echoAfter := func(start time.Time, least time.Duration) {
		t.Helper()
		_, _ = io.WriteString(in, "hello\n")
		if got := line(t, out); got != "hello" || time.Since(start) < least {
			t.Fatalf("got %q after %v, want at least %v", got, time.Since(start), least)
		}
	}
	echoAfter(time.Now(), delay)

	start := time.Now()
	s.Stall()
	time.AfterFunc(stall, s.Resume)
	echoAfter(start, stall)

	s.Stall()
	s.Drop()
	if _, err := out.ReadByte(); err != io.EOF {
		t.Fatalf("after the drop: %v", err)
	}
	s.Resume()
	expect(t, ssh(t, s, "echo again"), "again\n")
	if s.Logins() != 2 {
		t.Errorf("%d logins, want 2", s.Logins())
	}
}

// lingering prints the ids of its sshd, of itself and of a child, none of which reads its input.
const lingering = `sleep 60 & echo $PPID $$ $!; wait`

func awaitGone(t *testing.T, pids string) {
	t.Helper()
	alive := func(pid string) bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err == nil && !bytes.Contains(stat, []byte(") Z "))
	}
	for deadline := time.Now().Add(10 * time.Second); slices.ContainsFunc(strings.Fields(pids), alive); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("one of %s still runs", pids)
		}
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	s, other := testenv.NewSSH(t, sshlab.Options{}), testenv.NewSSH(t, sshlab.Options{})
	in, spared := talk(t, ssh(t, other, "echo ready; cat"))
	_, out := talk(t, ssh(t, s, lingering))
	pids := line(t, out)
	line(t, spared)
	s.Stall()
	testenv.Check(t, s.Close())
	awaitGone(t, pids)
	_, _ = io.WriteString(in, "still here\n")
	line(t, spared)
}

func TestAKilledParentLeavesNoProcess(t *testing.T) {
	if dir := os.Getenv("SSHLAB_PARENT"); dir != "" {
		s, err := sshlab.Start(t.Context(), dir, sshlab.Options{})
		testenv.Check(t, err)
		cmd := ssh(t, s, lingering)
		cmd.Stdout = os.Stdout
		testenv.Check(t, cmd.Run())
		return
	}
	testenv.NeedSSH(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "SSHLAB_PARENT="+t.TempDir())
	_, out := talk(t, parent)
	pids := line(t, out)
	if _, err := fmt.Sscan(pids, new(int), new(int), new(int)); err != nil {
		t.Fatalf("the parent said %q", pids)
	}
	testenv.Check(t, parent.Process.Kill())
	awaitGone(t, pids)
}

func TestRefusals(t *testing.T) {
	testenv.NeedSSH(t)
	refused := func(dir string, opts sshlab.Options, want string) {
		t.Helper()
		if _, err := sshlab.Start(t.Context(), t.TempDir()+dir, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("/100%", sshlab.Options{}, "cannot hold")
	refused("", sshlab.Options{Delay: -1}, "negative")
	refused("", sshlab.Options{ForcedCommand: "a\nb"}, "one line")
	refused("", sshlab.Options{Env: []string{"NAME"}}, "NAME=VALUE")
	t.Setenv("PATH", "/nowhere")
	refused("", sshlab.Options{}, "install OpenSSH")
}

func TestImportsStayLight(t *testing.T) {
	for dependency := range strings.FieldsSeq(testenv.Run(t, "go", "list", "-deps", ".")) {
		if slices.Contains([]string{"net", "os/user", "runtime/cgo", "crypto"}, dependency) {
			t.Errorf("it imports %s", dependency)
		}
	}
}
