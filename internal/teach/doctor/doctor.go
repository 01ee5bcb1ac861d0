// Package doctor finds out what this kernel, these limits and a filesystem
// allow, by trying each thing. It changes no setting.
package doctor

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/sys/ring"
)

// Report is what was found. docs/dev/json.md describes its fields.
type Report struct {
	Kernel       string      `json:"kernel"`
	Ring         Ring        `json:"io_uring"`
	MemlockBytes int64       `json:"memlock_bytes"` // -1 for no limit
	OpenFiles    int64       `json:"open_files"`
	Filesystem   *Filesystem `json:"filesystem,omitempty"`
	Auto         Auto        `json:"auto"`
	Problems     []Problem   `json:"problems"`
}

// Ring is the state of io_uring.
type Ring struct {
	Works      bool     `json:"works"`
	Reason     string   `json:"reason,omitempty"`
	Features   []string `json:"features,omitempty"`
	SetupFlags []string `json:"setup_flags,omitempty"`
	Opcodes    []string `json:"opcodes,omitempty"`
}

// Auto is the engine that auto picks for each kind of file.
type Auto struct {
	SmallCached string `json:"small_cached"`
	SmallCold   string `json:"small_cold"`
	Large       string `json:"large"`
}

// Problem is something that holds ringsync back, and what to do about it.
type Problem struct {
	What string `json:"what"`
	Mend string `json:"mend"`
}

// Examine looks at the machine and, unless path is empty, at the filesystem there.
func Examine(path string) (Report, error) {
	var name unix.Utsname
	_ = unix.Uname(&name) // cannot fail
	r := Report{Kernel: unix.ByteSliceToString(name.Release[:]), Problems: []Problem{}}
	r.examineRing()
	r.examineLimits()
	if path != "" {
		if err := r.examineFilesystem(path); err != nil {
			return r, err
		}
	}
	if r.Filesystem == nil || !r.Filesystem.Tested {
		if err := r.askAutoInMemory(); err != nil {
			r.problem(fmt.Sprintf("the default engine was not tried, because a scratch file in memory failed: %v", err),
				"name a directory that you can write to")
		}
	}
	return r, nil
}

func (r *Report) problem(what, fix string) { r.Problems = append(r.Problems, Problem{what, fix}) }

func (r *Report) examineRing() {
	if _, err := engine.Check("uring", engine.Options{}); err != nil {
		r.Ring.Reason = ring.Explain(err)
		r.problem("io_uring is not available, so small uncached files copy more slowly and the lab leaves out its ring experiments", ringFix(r.Ring.Reason, err))
		return
	}
	r.Ring.Works = true
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, c := range []struct {
		name  string
		flags ring.SetupFlags
	}{
		{"", 0}, {"SQPOLL", ring.SQPoll}, {"IOPOLL", ring.IOPoll}, {"SUBMIT_ALL", ring.SubmitAll}, {"COOP_TASKRUN", ring.CoopTaskrun},
		{"SINGLE_ISSUER", ring.SingleIssuer}, {"DEFER_TASKRUN", ring.SingleIssuer | ring.DeferTaskrun},
	} {
		trial, err := ring.New(32, c.flags)
		if err != nil {
			continue
		}
		if c.flags != 0 {
			r.Ring.SetupFlags = append(r.Ring.SetupFlags, c.name)
		} else {
			r.Ring.Features = trial.Features()
			ops, _ := trial.Ops() // if this is denied, the list stays empty
			for _, op := range ops {
				r.Ring.Opcodes = append(r.Ring.Opcodes, op.String())
			}
		}
		_ = trial.Close()
	}
}

func ringFix(reason string, err error) string {
	const container = "in a container, allow io_uring_setup, io_uring_enter and io_uring_register in its seccomp profile, " +
		"or for a trial pass --security-opt seccomp=unconfined"
	switch {
	case strings.Contains(reason, "io_uring_disabled"):
		return "as root, run: sysctl kernel.io_uring_disabled=0 (or set it to 1, and join the group in kernel.io_uring_group)"
	case errors.Is(err, unix.ENOMEM):
		return "raise ulimit -l to 8192"
	case errors.Is(err, unix.ENOSYS):
		return container + "; otherwise use Linux 5.10 or later, built with CONFIG_IO_URING"
	}
	return container + "; under systemd, see SystemCallFilter="
}

func (r *Report) examineLimits() {
	limit := func(resource int) int64 {
		var l unix.Rlimit
		if unix.Getrlimit(resource, &l) != nil || l.Cur > math.MaxInt64 {
			return -1
		}
		return int64(l.Cur)
	}
	r.MemlockBytes, r.OpenFiles = limit(unix.RLIMIT_MEMLOCK), limit(unix.RLIMIT_NOFILE)
	if r.MemlockBytes >= 0 && r.MemlockBytes < 8<<20 && os.Geteuid() != 0 {
		r.problem(fmt.Sprintf("only %d KiB of memory may be locked, so rings get smaller or unregistered buffers", r.MemlockBytes>>10),
			"raise ulimit -l to 8192: memlock in /etc/security/limits.conf, or LimitMEMLOCK= under systemd")
	}
	if r.OpenFiles >= 0 && r.OpenFiles < 1000 {
		r.problem(fmt.Sprintf("only %d files may be open, so fewer are copied at once", r.OpenFiles),
			"raise ulimit -Hn to 1024 or more: nofile in /etc/security/limits.conf, or LimitNOFILE= under systemd")
	}
}
