package lab

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// serverProcess is a "lab serve" on a free port of loopback.
type serverProcess struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
	addr  netip.AddrPort
}

// startServer runs the server, under a wrapper if one is given. That has the files as descriptors from 3.
func (l Lab) startServer(flags, wrapper []string, files ...*os.File) (*serverProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	args := slices.Concat(wrapper, []string{self, "lab", "serve", "--addr", "127.0.0.1:0"}, flags)
	s := &serverProcess{cmd: exec.CommandContext(l.Context, args[0], args[1:]...)}
	s.cmd.Stderr, s.cmd.ExtraFiles, s.cmd.SysProcAttr = &complaint, files, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	s.lines = bufio.NewScanner(out)
	s.lines.Scan()
	if s.addr, err = netip.ParseAddrPort(strings.TrimPrefix(s.lines.Text(), listeningPrefix)); err != nil {
		s.stop()
		return nil, errors.New(cmp.Or(strings.TrimSpace(strings.TrimPrefix(complaint.String(), "ringsync: ")), "the server did not start"))
	}
	return s, nil
}

// stop also waits for a wrapper, which holds the server's standard error open.
func (s *serverProcess) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	_ = s.cmd.Wait() // its code says only that it was signalled
}

type serverCounts struct {
	requests, syscalls, switches, connections, cpuMicros float64

	plainSends bool
}

func (s *serverProcess) counts() (c serverCounts, err error) {
	if err := s.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		return c, err
	}
	s.lines.Scan()
	c.plainSends = strings.HasSuffix(s.lines.Text(), plainSends)
	_, err = fmt.Sscanf(s.lines.Text(), strings.ReplaceAll(countsFormat, "%d", "%g"), &c.requests, &c.syscalls, &c.switches, &c.connections, &c.cpuMicros)
	return c, err
}

func (c serverCounts) since(before serverCounts) serverCounts {
	c.requests -= before.requests
	c.syscalls -= before.syscalls
	c.switches -= before.switches
	c.cpuMicros -= before.cpuMicros
	return c
}
