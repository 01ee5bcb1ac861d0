package lab

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"ringsync/internal/fsx"
)

// Net starts each server as a process of its own on loopback, and loads it
// with each number of connections.
func (l Lab) Net(connections []int, ringFlags []string) error {
	runtime.LockOSThread() // a server is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	if spare := fsx.SpareDescriptors(); slices.Min(connections) > spare {
		return fmt.Errorf("ulimit -n leaves room for only %d connections", spare)
	}
	l.Print("Each connection sends an HTTP request as soon as it has its last answer. Latency is in µs.")
	l.Print("Syscalls are counted in the server's loop. Switches are context switches of the whole server.\n")
	l.Print("connections  model   requests/s      p50      p99    p99.9  syscalls/req  switches/req")
	models, notes := []string{"epoll", "uring"}, []string{}
	for _, count := range connections {
		if spare := fsx.SpareDescriptors(); count > spare {
			notes = append(notes, fmt.Sprintf("%d connections were left out: ulimit -n leaves room for %d.", count, spare))
			continue
		}
		for _, model := range models {
			args := []string{"lab", "serve", "--addr", "127.0.0.1:0", "--model", model}
			if model == "uring" {
				args = append(args, ringFlags...)
			}
			server, err := l.startServer(args)
			if err != nil && model == "uring" && l.Context.Err() == nil {
				models, notes = models[:1], append(notes, "The ring server's lines are missing: "+err.Error())
				continue
			}
			if err != nil {
				return err
			}
			line, err := l.loadServer(server, count)
			if server.stop(); err != nil {
				return fmt.Errorf("%s with %d connections: %w", model, count, err)
			}
			l.Print(fmt.Sprintf("%11d  %-5s%s", count, model, line))
		}
	}
	for _, note := range notes {
		l.Print("\n" + note)
	}
	return nil
}

type serverProcess struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
	addr  netip.AddrPort
}

func (l Lab) startServer(args []string) (*serverProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	s := &serverProcess{cmd: exec.CommandContext(l.Context, self, args...)}
	s.cmd.Stderr, s.cmd.SysProcAttr = &complaint, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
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
		return nil, errors.New(strings.TrimSpace(strings.TrimPrefix(complaint.String(), "ringsync: ")))
	}
	return s, nil
}

func (s *serverProcess) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	_ = s.cmd.Wait() // its code says only that it was signalled
}

type serverCounts struct{ requests, syscalls, switches, connections float64 }

func (s *serverProcess) counts() (c serverCounts, err error) {
	if err := s.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		return c, err
	}
	s.lines.Scan()
	_, err = fmt.Sscanf(s.lines.Text(), strings.ReplaceAll(countsFormat, "%d", "%g"), &c.requests, &c.syscalls, &c.switches, &c.connections)
	return c, err
}

func (l Lab) loadServer(server *serverProcess, connections int) (string, error) {
	load, err := newLoad(l.Context, server.addr, connections)
	if err != nil {
		return "", err
	}
	defer load.close()
	// One round first, so that accepting the connections is not measured.
	if _, _, err := load.run(l.Context, 0); err != nil {
		return "", err
	}
	before, err := server.counts()
	if err != nil {
		return "", err
	}
	latencies, took, err := load.run(l.Context, l.Duration)
	if err != nil {
		return "", err
	}
	after, err := server.counts()

	slices.Sort(latencies)
	percentile := func(p float64) int64 { return int64(latencies[int(p*float64(len(latencies)-1))] / time.Microsecond) }
	remark := ""
	if strings.HasSuffix(server.lines.Text(), plainSends) {
		remark = plainSends
	}
	requests := after.requests - before.requests
	return fmt.Sprintf("%13.0f%9d%9d%9d%14.3f%14.3f", float64(len(latencies))/took.Seconds(), percentile(.5), percentile(.99), percentile(.999),
		(after.syscalls-before.syscalls)/requests, (after.switches-before.switches)/requests) + remark, err
}
