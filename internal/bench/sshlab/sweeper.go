package sshlab

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
)

// sweepScript copies the log until every sshd and this process have closed it.
// Then it kills what has the mark $1 in its environment, and what that starts meanwhile.
// The second cat keeps a full disk from starting the sweep early.
const sweepScript = `cat || cat >/dev/null
for pass in 1 2 3 4 5 6 7 8 9 10; do
	left=$(grep -lsxzF -e "$1" /proc/[0-9]*/environ)
	[ -n "$left" ] || exit 0
	for file in $left; do
		pid=${file#/proc/}
		kill -KILL "${pid%/environ}"
	done
	sleep 0.05
done
exit 1`

// sweeper ends what sessions leave running. sshd does not: it puts each in a
// process group of its own, and forgets it. The sweeper is a process, so that
// it also works when this one is killed. A command that clears its environment escapes it.
type sweeper struct {
	shell *exec.Cmd
	log   *os.File // for each sshd's messages
}

// newMark returns a setting that only one server's sessions have.
func newMark() string { return fmt.Sprintf("RINGSYNC_SSHLAB=%016x%016x", rand.Uint64(), rand.Uint64()) }

func startSweeper(mark, logPath string) (*sweeper, error) {
	file, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	input, log, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	shell := exec.Command("sh", "-c", sweepScript, "sh", mark)
	shell.Stdin, shell.Stdout, shell.Dir = input, file, "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // it must outlive a signal to our group
	if err := shell.Start(); err != nil {
		_ = log.Close()
		return nil, err
	}
	return &sweeper{shell: shell, log: log}, nil
}

func (s *sweeper) finish() error {
	_ = s.log.Close()
	if err := s.shell.Wait(); err != nil {
		return fmt.Errorf("could not end the SSH server's processes: %w", err)
	}
	return nil
}
