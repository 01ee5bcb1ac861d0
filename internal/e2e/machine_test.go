package e2e

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/testenv"
	"ringsync/internal/workload"
)

func (b *box) writeChapter() {
	files, err := workload.Plan("chapter")
	testenv.Check(b, err)
	testenv.Check(b, workload.Write(b.path("s"), files))
}

func TestRingsDenied(t *testing.T) {
	for _, denial := range []string{"EPERM io_uring_setup", "ENOSYS io_uring_setup", "EPERM io_uring_enter"} {
		b := newBox(t)
		b.sh(everything)
		deny := "export DENY='" + denial + "'; "
		b.refusesWith(64, deny+"ringsync sync --engine uring s d").has("not available here.*(seccomp|io_uring_disabled)")
		b.sh(deny + "ringsync sync s d").has("^synced 5 files .* engine=").lacks("uring")
		b.expectCopy("s", "d")
	}
}

func TestCallsThatOlderKernelsLack(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(everything)
		b.setXattr("s/file", "user.note", "1")
		b.sh(`export DENY='ENOSYS openat2 fchmodat2 listxattrat renameat2 copy_file_range'; $SYNC s d; chmod 600 s/file s/fifo; $SYNC s d`)
		b.expectCopy("s", "d")
		b.setXattr("s/file", "user.note", "2")
		b.sh(`export DENY='ENOSYS listxattrat'; $SYNC s d`)
		b.expectCopy("s", "d")
	})
}

func TestLittleLockedMemory(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t)
	b.writeChapter()
	for _, kib := range []string{"64", "1500"} {
		b.sh("rm -rf d; ulimit -l " + kib + " || true; ringsync sync --engine uring s d; diff -r s d").has("^synced 403 files .* engine=uring")
		b.sh("rm -rf d; ulimit -l " + kib + " || true; ringsync sync s d; diff -r s d")
	}
}

func TestRingBatchesAcrossFiles(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t)
	b.writeChapter()
	b.sh("strace -f -y -o trace -e trace=io_uring_enter,io_uring_register,read,write,pread64,pwrite64 ringsync sync -j4 --engine uring s d; diff -r s d")
	trace, err := os.ReadFile(b.path("trace"))
	testenv.Check(t, err)
	if enters := strings.Count(string(trace), "io_uring_enter("); enters == 0 || enters > 50 {
		t.Errorf("%d calls of io_uring_enter for 403 files, want at most 50", enters)
	}
	output{t, string(trace)}.has("IORING_REGISTER_BUFFERS").lacks(`(read|write)(64)?\(\d+<` + regexp.QuoteMeta(b.dir) + `/[sd]/`)
}

func TestDirectIsExactAndLeavesTheCacheAlone(t *testing.T) {
	testenv.NeedTools(t, "fincore")
	inEveryEngine(t, func(b *box) {
		for _, kind := range []string{"ext4", "xfs"} {
			b.dir = testenv.NewDisk(b, kind).Dir
			b.sh(`mkdir s; for n in 0 1 4095 4097 1048577 8388608; do
				head -c $n /dev/urandom > s/$n; sync s/$n; dd if=s/$n iflag=nocache count=0; done`)
			b.sh("$SYNC --direct s d").lacks("warning")
			cached := 0
			for field := range strings.FieldsSeq(b.sh("fincore -bno RES s/* d/*").text) {
				n, err := strconv.Atoi(field)
				testenv.Check(b, err)
				cached += n
			}
			if cached > 94_000 {
				b.Errorf("%s: %d bytes are cached, over 1%% of the data", kind, cached)
			}
			b.expectCopy("s", "d")
		}
	})
}

func TestDirectRefused(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		testenv.Mount(b, b.path("ram"), "-t", "ramfs", "-o", "mode=777", "ramfs")
		b.sh("mkdir s; head -c 5000 /dev/urandom | tee s/a > s/b; $SYNC --direct s ram/d; diff -r s ram/d").count("refuses O_DIRECT", 1)
	})
}

func TestSignalsCleanUp(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh("mkdir s d; head -c 5000000 /dev/urandom > s/f; echo old > d/f; echo extra > d/extra")
		before := b.snapshot("d").contents()
		for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
			run := b.start("$SYNC --delete --bwlimit 10 --manifest d/m s d")
			run.awaitCopying()
			testenv.Check(b, run.Process.Signal(signal))
			run.exits(code).has("stopped by a signal")
			b.expectEqual(b.snapshot("d").contents(), before)
		}
	})
}

func TestUnwritableOutputIsAFailure(t *testing.T) {
	newBox(t).exits(1, "mkdir s; $SYNC s d > /dev/full").has("no space left")
}

func TestRingFeaturesReachTheKernel(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t)
	b.writeChapter()
	traced := func(flags string) output {
		return b.sh("rm -rf d; strace -f -o trace -e trace=io_uring_setup,io_uring_register ringsync sync -j1 s d " + flags +
			"; diff -r s d; grep io_uring_ trace | grep -v REGISTER_PROBE")
	}
	// Older versions of strace print the newer flags as numbers.
	features := map[string]string{
		"buffers": "REGISTER_BUFFERS", "files": "FILES_UPDATE", "workers": "MAX_WORKERS", "taskrun": "TASKRUN|flags=[^,]*0x[13]",
	}
	for feature, sign := range features {
		out := traced("--ring-features " + feature).has(sign)
		for other, otherSign := range features {
			if other != feature {
				out.lacks(otherSign)
			}
		}
	}
	traced("--sqpoll").has("SETUP_SQPOLL")
}

func TestPollingADeviceThatCannotBePolled(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t)
	b.dir = testenv.NewDisk(t, "ext4").Dir
	b.sh("mkdir s; head -c 10000 /dev/urandom > s/f")
	b.refusesWith(64, "ringsync sync --direct --iopoll s d").has("poll queues")
	b.refuses("ringsync sync --iopoll s d").has("needs --direct")
}
