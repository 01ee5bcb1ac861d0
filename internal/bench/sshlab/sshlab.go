// Package sshlab runs a real OpenSSH server on loopback, behind a relay that
// can delay, count, stall and cut its traffic. It is for tests and benchmarks.
//
// It must not import net or os/user. They link the C library, which would slow
// each start of ringsync, and stop it from being static.
package sshlab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Host is the server's name in its client configuration.
const Host = "sshlab"

// Options say how the server differs from a plain one.
type Options struct {
	Delay time.Duration // added to each round trip
	Faults
	ForcedCommand string // what the key is restricted to, if anything
	MaxSessions   int    // channels on one connection; 0 for sshd's ten

	// Env holds NAME=VALUE settings for sessions. HOME is an empty directory
	// unless it is set here. Whatever HOME is, sshd starts a session in the
	// account's real home, so relative paths lead there.
	Env []string
}

// Faults make each connection a bad one. Bytes are counted in both directions together, and 0 is never.
type Faults struct {
	// CutAfter is the bytes after which it is closed.
	CutAfter int64
	// StallAfter is the bytes after which it passes nothing more, not even a hang-up.
	StallAfter int64
	// BytesPerSecond limits each direction.
	BytesPerSecond int64
}

// Server accepts one key, for the current user. Its methods may be called from any goroutine.
type Server struct {
	Host   string // always the constant Host
	Config string // the path of the client's configuration, for ssh -F
	Log    string // the path of sshd's messages

	sshd     []string
	listener *os.File
	relay    *relay
	sweeper  *sweeper

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
	closed  sync.Once
}

// Start makes keys and configuration in dir, which it creates if need be, and
// starts listening. ctx bounds only the start. The caller must call Close.
func Start(ctx context.Context, dir string, opts Options) (_ *Server, err error) {
	sshd, err := Find()
	if err != nil {
		return nil, err
	}
	listener, port, err := listen()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = listener.Close()
		}
	}()
	mark := newMark()
	files, err := configure(ctx, dir, port, mark, opts)
	if err != nil {
		return nil, err
	}
	if err := checkConfig(ctx, sshd, files.server); err != nil {
		return nil, err
	}
	s := &Server{
		Host: Host, Config: files.client, Log: files.log,
		sshd: []string{sshd, "-i", "-e", "-f", files.server}, listener: listener, relay: newRelay(opts.Delay/2, opts.Faults),
	}
	if s.sweeper, err = startSweeper(mark, s.Log); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.running.Go(s.serve)
	return s, nil
}

func (s *Server) serve() {
	for {
		client, err := accept(s.listener)
		if err != nil {
			s.complain(err)
			_ = s.listener.Close() // so that clients are refused, and do not hang
			return
		}
		s.running.Go(func() { s.complain(s.serveClient(client)) })
	}
}

// serveClient gives the client an sshd of its own, as inetd would. So no port
// bypasses the relay, and each sshd ends when this process does.
func (s *Server) serveClient(client *os.File) error {
	defer client.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	sshd := exec.CommandContext(s.ctx, s.sshd[0], s.sshd[1:]...)
	sshd.Stdin, sshd.Stdout, sshd.Stderr = theirs, theirs, s.sweeper.log
	sshd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	sshd.Cancel = func() error { return syscall.Kill(-sshd.Process.Pid, syscall.SIGKILL) }
	err = sshd.Start()
	_ = theirs.Close()
	if err != nil {
		return err
	}
	s.relay.carry(s.ctx, client, ours)
	_ = sshd.Wait() // it fails whenever a client leaves abruptly
	return nil
}

func (s *Server) complain(err error) {
	if err != nil && s.ctx.Err() == nil {
		_, _ = fmt.Fprintln(s.sweeper.log, "sshlab:", err)
	}
}

// Rsh returns the command that reaches Host, for the -e of ringsync or rsync.
func (s *Server) Rsh() string { return "ssh -F " + ShellWord(s.Config) }

// ShellWord quotes a path for a shell, if it needs that.
func ShellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n!\"#$&'()*;<>?[\\]`{|}~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// Bytes returns how much the relay has taken from clients, and from the server.
func (s *Server) Bytes() (up, down int64) { return s.relay.up.Load(), s.relay.down.Load() }

// Logins returns the number of connections so far, refused keys included.
func (s *Server) Logins() int { return int(s.relay.connections.Load()) }

// Drop cuts all connections, and loses what was on its way. New ones are still accepted.
func (s *Server) Drop() { s.relay.drop() }

// Stall stops passing bytes and hang-ups, on new connections too, until Resume.
func (s *Server) Stall() { s.relay.stall() }

// Resume delivers what Stall held back.
func (s *Server) Resume() { s.relay.resume() }

// AwaitIdle waits until no connection is open, so that Bytes is final.
func (s *Server) AwaitIdle(ctx context.Context) error {
	for s.relay.open.Load() > 0 {
		select {
		case <-ctx.Done():
			return errors.New("a connection to the SSH server is still open")
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

// Close ends the server and all that its sessions started. It leaves the
// directory. Calling it again does nothing.
func (s *Server) Close() (err error) {
	s.closed.Do(func() {
		s.cancel()
		_ = s.listener.Close()
		s.running.Wait()
		err = s.sweeper.finish()
	})
	return err
}
