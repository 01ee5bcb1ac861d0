package bench

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/model/text"
)

// hangUpTime is how long a connection may outlast its command.
const hangUpTime = 10 * time.Second

func (s *session) startSSH() (err error) {
	// With our PATH, both ends run the same rsync.
	s.ssh, err = sshlab.Start(s.ctx, s.scratch.fresh(), sshlab.Options{Delay: s.Delay, Env: []string{"PATH=" + os.Getenv("PATH"), s.stateSetting()}})
	return err
}

func (s *session) stopSSH() {
	if err := s.ssh.Close(); err != nil {
		s.Progress(text.Error(err))
	}
}

// timeRemote times a command, and counts what it sends and receives.
func (s *session) timeRemote(c contender, mode Mode, src, dest string, thenFlush bool) (sample, error) {
	before := s.wireBytes()
	got, err := s.timeCommand(s.remoteCommand(c, mode, src, dest), thenFlush)
	ctx, cancel := context.WithTimeout(s.ctx, hangUpTime)
	defer cancel()
	idleErr := s.ssh.AwaitIdle(ctx) // or its last bytes would count for the next command
	if idleErr != nil {
		s.ssh.Drop()
	}
	got.wireBytes = s.wireBytes() - before
	return got, cmp.Or(err, idleErr)
}

func (s *session) wireBytes() int64 {
	up, down := s.ssh.Bytes()
	return up + down
}

// remoteCommand also fills in RSH, SELF, and operands that begin with HOST:.
func (s *session) remoteCommand(c contender, mode Mode, src, dest string) []string {
	argv := c.command(src, dest)
	placeholders := strings.NewReplacer("HOST", s.ssh.Host, "SRC", src, "DST", dest)
	for i, arg := range c.argv {
		switch {
		case arg == "RSH" && mode == RemoteAES:
			argv[i] = s.ssh.Rsh() + " -c aes128-gcm@openssh.com"
		case arg == "RSH":
			argv[i] = s.ssh.Rsh()
		case arg == "SELF":
			argv[i] = sshlab.ShellWord(argv[0]) // the far shell reads it
		case strings.HasPrefix(arg, "HOST:"):
			argv[i] = placeholders.Replace(arg)
		}
	}
	return argv
}
