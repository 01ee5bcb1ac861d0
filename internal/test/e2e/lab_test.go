package e2e

import (
	"encoding/json"
	"regexp"
	"strconv"
	"testing"

	"ringsync/internal/teach/doctor"
	"ringsync/internal/test/testenv"
)

const denyRings = "export DENY='EPERM io_uring_setup'; "

// withoutStrace runs ringsync so that lab net makes no second, traced run.
const withoutStrace = "self=$(command -v ringsync); PATH=/nowhere $self"

// number returns what the pattern's one group matches.
func (o output) number(pattern string) float64 {
	o.t.Helper()
	o.has(pattern)
	n, err := strconv.ParseFloat(regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(o.text)[1], 64)
	testenv.Check(o.t, err)
	return n
}

func TestIOStatsAgreeWithStrace(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t).asStranger()
	b.writeChapter()
	out := b.sh("strace -f -c -o counts ringsync sync --engine uring --io-stats s d; cat counts").has("^pairs submitted +422$", "^short transfers +0$")
	if ours, theirs := out.number(`^io_uring_enter calls +(\d+)$`), out.number(`^ *\S+ +\S+ +\d+ +(\d+).* io_uring_enter$`); ours != theirs {
		t.Errorf("%v enters, but strace saw %v", ours, theirs)
	}
	b.sh("ringsync sync --ring-features none --depth 3 --io-stats s e").has("^buffers registered +no$", "^peak depth +3$")
	b.sh("ringsync sync --engine rw --io-stats s f").has("^io_uring_enter calls +0$", "no data went through a ring")
}

func TestTraceShowsAShortReadCancellingItsWrite(t *testing.T) {
	testenv.NeedRing(t)
	newBox(t).asStranger().sh("mkdir s; ln -s /sys/devices/system/cpu/online s/f; ringsync sync -L --trace --io-stats s d").has(
		`sqe +pair=\d+ READ\S* +fd=\d+ offset=0 length=\d+ IO_LINK time=\d+\.\d{6}$`, `enter submitted=2 waited-for=2 time=\S+ took=\S+$`,
		`cqe +pair=\d+ WRITE.* result=-ECANCELED time=\S+$`, `^short transfers +2$`)
}

func (b *box) doctor(prefix, path string) (report doctor.Report) {
	testenv.Check(b, json.Unmarshal([]byte(b.sh(prefix+"ringsync doctor --json "+path).text), &report))
	return report
}

func TestDoctorOnTheMachine(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t).asStranger()
	b.untouched(".", func() { b.sh("ringsync doctor .").has("^io_uring +works", "NODROP", "READ_FIXED") })
	b.sh(denyRings+"ringsync doctor").has("not available: .*seccomp", "mend +in a container", "kernel for small uncached")
	if r := b.doctor("ulimit -l 64; ulimit -n 100; ", ""); r.MemlockBytes != 64<<10 || r.OpenFiles != 100 || len(r.Problems) != 2 {
		t.Errorf("%+v", r)
	}
	b.sh("ringsync doctor /proc").has("was not tested")
	b.exits(2, "ringsync doctor nowhere")
}

func TestDoctorOnFilesystems(t *testing.T) {
	testenv.NeedWarmCache(t)
	testenv.NeedRing(t)
	for kind, precision := range map[string]int64{"ext4": 1, "xfs": 1, "exfat": 1e9} {
		b := newBox(t).asRoot()
		b.dir = testenv.NewDisk(t, kind).Dir
		r := b.doctor("", ".")
		if fs := r.Filesystem; fs.Reflink != (kind == "xfs") || fs.TimePrecision != precision || fs.Polling || kind == "ext4" && fs.DirectAlignment != 512 {
			t.Errorf("%s: %+v", kind, fs)
		}
		b.sh("mkdir big small; head -c 2M /dev/urandom > big/f; echo a > small/f; $SYNC big d1").has("engine=" + r.Auto.Large + " ")
		b.sh("$SYNC small d2").has("engine=" + r.Auto.SmallCached + " ")
		b.sh("sync small/f; dd if=small/f iflag=nocache count=0; $SYNC small d3").has("engine=(" + r.Auto.SmallCold + "|" + r.Auto.SmallCached + ") ")
	}
}

func TestExperiments(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t).asStranger()
	b.sh("ringsync lab models").has(`epoll_ctl\(ADD\) = EPERM`, `buffer holds ""`).count(`buffer holds "hello"`, 5)
	if perNop := b.sh("ringsync lab syscall --duration 10ms").number(`^ +16 +\d+ +(\S+)`); perNop != 1.0/16 {
		t.Errorf("%v enters for each NOP in batches of 16", perNop)
	}
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	b.sh("ringsync lab disk --size 4M --duration 10ms disk; ls -A disk/").has(
		`^pread +\d+ +1.000 +\S+( +[1-9]\d*){3}$`, `^ring, depth 8 .*( +[1-9]\d*){3}$`, `^WRITE linked to FSYNC .*( +[1-9]\d*){3}$`,
		"cannot be polled", `\nlost\+found\n\z`).lacks("failed")
	b.exits(2, "ringsync lab disk "+testenv.NewDisk(t, "tmpfs").Dir).has("not tmpfs")

	b.sh(denyRings+"ringsync lab models").has("epoll_wait = 1", "column is missing.*seccomp")
	b.sh(denyRings+"ringsync lab syscall --duration 10ms").has("bare system call", "no ring.*seccomp")
	b.sh(denyRings+"ringsync lab disk --size 4M --duration 10ms disk").has("^pwrite, fdatasync", "missing.*seccomp")
	b.sh(denyRings+"ringsync lab net --connections 2 --duration 10ms").has(" epoll ", "missing.*seccomp")
	b.exits(64, denyRings+"ringsync lab serve --model uring --addr :0")
}

func TestRingServerNeedsATenthOfTheSyscalls(t *testing.T) {
	needRingServer(t)
	out := newBox(t).asStranger().sh("ulimit -n 1024; " + withoutStrace + " lab net --connections 1000,2000 --duration 300ms").has("2000 connections were left out")
	const syscalls = `(?: +\d+){4} +(\S+)`
	if epoll, ring := out.number("epoll"+syscalls), out.number("uring"+syscalls); epoll < 2 || ring > epoll/10 {
		t.Errorf("%v and %v system calls a request", epoll, ring)
	}
}

func TestZeroCopyGivesWayOpenly(t *testing.T) {
	needRingServer(t)
	newBox(t).asStranger().sh("ulimit -l 0; " + withoutStrace + " lab net --zero-copy --connections 500 --duration 20ms").has(`uring .*plain sends|missing.*locked memory`)
}
