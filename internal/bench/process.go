package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// sample is one timed run.
type sample struct {
	wall, cpu time.Duration
	unflushed time.Duration // the part of wall before the flush that followed the command, if one did
	peakKiB   int64
	written   int64 // bytes that it gave the kernel to put on a disk
	wireBytes int64 // both ways; only in the remote modes
}

// launcher starts its arguments once descriptor 3 is closed, and prints their
// process's id. Linux counts a parent's memory into its child's peak, so the
// parent has to be a small shell, and not this program.
const launcher = `(read -r go <&3; exec "$@" 3<&- >&2) & echo $!`

// timeCommand runs argv. With thenFlush, it also does what sync -f does, and that time counts as well.
func (s *session) timeCommand(argv []string, thenFlush bool) (sample, error) {
	// When the shell exits, its child becomes ours to wait for.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return sample{}, os.NewSyscallError("prctl", err)
	}
	messages, err := memoryFile()
	if err != nil {
		return sample{}, err
	}
	defer messages.Close()
	pid, gate, err := launch(argv, s.stateSetting(), messages)
	if err != nil {
		return sample{}, err
	}
	process, _ := os.FindProcess(pid) // never fails on Linux
	defer context.AfterFunc(s.ctx, func() { _ = process.Signal(unix.SIGTERM) })()

	start := time.Now()
	_ = gate.Close()
	var status unix.WaitStatus
	var usage unix.Rusage
	err = os.NewSyscallError("wait4", fsx.Retry(func() error { _, err := unix.Wait4(pid, &status, 0, &usage); return err }))
	var beforeFlush time.Duration
	if err == nil && thenFlush && s.ctx.Err() == nil {
		beforeFlush = time.Since(start)
		err = s.scratch.flush()
	}
	got := sample{wall: time.Since(start), cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peakKiB: usage.Maxrss}
	got.unflushed, got.written = beforeFlush, usage.Oublock*512
	if err == nil && status.ExitStatus() != 0 {
		first, _ := bufio.NewReader(io.NewSectionReader(messages, 0, 300)).ReadString('\n')
		err = fmt.Errorf("exit code %d: %s", status.ExitStatus(), strings.TrimSpace(first))
	}
	return got, err
}

// stateDir keeps ringsync's records of the copies out of the user's home.
func (s *session) stateDir() string { return s.scratch.dir + "/state" }

func (s *session) stateSetting() string { return "XDG_STATE_HOME=" + s.stateDir() }

func memoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("messages", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "messages"), nil
}

func launch(argv []string, setting string, messages *os.File) (pid int, gate *os.File, err error) {
	held, gate, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	defer held.Close()
	answer, err := memoryFile()
	if err == nil {
		defer answer.Close()
		shell := exec.Command("sh", append([]string{"-c", launcher, "sh"}, argv...)...)
		shell.Stdout, shell.Stderr, shell.ExtraFiles = answer, messages, []*os.File{held}
		shell.Env = append(os.Environ(), setting)
		err = shell.Run()
	}
	if err == nil {
		digits, _ := io.ReadAll(io.NewSectionReader(answer, 0, 32))
		pid, err = strconv.Atoi(strings.TrimSpace(string(digits)))
	}
	if err != nil {
		_ = gate.Close()
	}
	return pid, gate, err
}
