package ssh

import (
	"bufio"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// orphansDelay bounds the wait for a pipe that ssh has left with another process, such as a master.
const orphansDelay = 100 * time.Millisecond

// process is one run of ssh, which is one channel.
type process struct {
	cmd     *exec.Cmd
	in, out *os.File // our ends of its standard input and output
	lines   *bufio.Reader
	exited  chan struct{}
}

// startProcess gives each line of standard error to note, which may be nil.
func startProcess(command []string, note func(line string)) (_ *process, err error) {
	p := &process{cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	var theirIn, theirOut *os.File
	if theirIn, p.in, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirIn.Close()
	if p.out, theirOut, err = os.Pipe(); err != nil {
		p.closePipes()
		return nil, err
	}
	defer theirOut.Close()
	widen(p.in, p.out)
	p.lines, p.cmd.Stdin, p.cmd.Stdout = bufio.NewReader(p.out), theirIn, theirOut
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	p.cmd.WaitDelay = orphansDelay
	notes := &lineWriter{note: note}
	if note != nil {
		p.cmd.Stderr = notes
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Pdeathsig comes when the thread ends, so nothing else may end it
		defer runtime.UnlockOSThread()
		started <- p.cmd.Start()
		_ = p.cmd.Wait()
		notes.flush()
		close(p.exited)
	}()
	if err := <-started; err != nil {
		p.closePipes()
		return nil, err
	}
	return p, nil
}

func (p *process) closePipes() { _, _ = p.in.Close(), p.out.Close() }

// end closes the channel, and gives ssh some time to notice before it is told to go.
func (p *process) end(patience time.Duration) (exitCode int) {
	p.closePipes()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.exited:
		case <-time.After(patience):
			_ = p.cmd.Process.Signal(signal)
		}
		patience = time.Second / 2
	}
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// lineWriter passes on whole lines, of bounded length.
type lineWriter struct {
	note    func(string)
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for _, b := range data {
		if b != '\n' {
			w.pending = append(w.pending, b)
		}
		if b == '\n' || len(w.pending) >= longestLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := strings.TrimRight(string(w.pending), "\r"); line != "" {
		w.note(line)
	}
	w.pending = w.pending[:0]
}

// widen lets a pipe hold several frames, if it is a pipe and the user's quota allows.
func widen(pipes ...*os.File) {
	for _, pipe := range pipes {
		if raw, err := pipe.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
		}
	}
}
