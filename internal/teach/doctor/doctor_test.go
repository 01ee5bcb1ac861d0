package doctor

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

func TestMendFitsWhyThereIsNoRing(t *testing.T) {
	for _, c := range []struct {
		reason string
		err    error
		want   string
	}{
		{"kernel.io_uring_disabled is 2", unix.EPERM, "sysctl"},
		{"", unix.ENOMEM, "ulimit -l"},
		{"", unix.ENOSYS, "CONFIG_IO_URING"},
		{"", unix.EPERM, "SystemCallFilter="},
	} {
		if got := ringFix(c.reason, os.NewSyscallError("io_uring_setup", c.err)); !strings.Contains(got, c.want) {
			t.Errorf("%q, %v: got %q, want %q in it", c.reason, c.err, got, c.want)
		}
	}
}

func TestText(t *testing.T) {
	for _, c := range []struct {
		report     Report
		has, lacks string
	}{
		{Report{Ring: Ring{Reason: "denied"}}, "io_uring        not available: denied", "opcodes"},
		{Report{Ring: Ring{Works: true, Opcodes: strings.Fields(strings.Repeat("READ ", 40))}}, "READ\n                READ", "not available"},
		{Report{MemlockBytes: -1}, "no limit", "KiB"},
		{Report{MemlockBytes: 64 << 10}, "64 KiB", "no limit"},
		{Report{Filesystem: &Filesystem{Type: "nfs", Path: "/mnt"}}, "nfs at /mnt", "O_DIRECT"},
		{Report{Filesystem: &Filesystem{Tested: true, TimePrecision: 2e9}}, "precise to 2s", "aligned"},
		{Report{Filesystem: &Filesystem{Tested: true, DirectAlignment: 512}}, "aligned to 512 bytes", "precise"},
		{Report{Problems: []Problem{{"what", "how"}}}, "problem         what\n  mend          how", "none"},
		{Report{}, "problems        none", "mend"},
	} {
		if got := c.report.Text(); !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("want %q and no %q in:\n%s", c.has, c.lacks, got)
		}
	}
}

func TestScratchFilesLeaveNothing(t *testing.T) {
	for _, named := range []bool{false, true} {
		files := scratchFiles{dir: t.TempDir(), named: named}
		auto, err := askAuto(files.open)
		testenv.Check(t, err)
		files.removeNames()
		left, err := os.ReadDir(files.dir)
		if err != nil || len(left) > 0 || auto.SmallCached == "" || auto.SmallCold == "" || auto.Large == "" {
			t.Errorf("named %v: found %+v, and left %v, %v", named, auto, left, err)
		}
	}
}
