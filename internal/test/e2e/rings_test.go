package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/bench/workload"
	"ringsync/internal/test/testenv"
)

func (b *box) writeChapter() {
	files, err := workload.Plan("chapter")
	testenv.Check(b, err)
	testenv.Check(b, workload.Write(b.Context(), b.path("s"), files))
}

func TestRingsDenied(t *testing.T) {
	t.Parallel()
	for _, denial := range []string{"EPERM io_uring_setup", "ENOSYS io_uring_setup", "EPERM io_uring_enter"} {
		b := newBox(t).asStranger()
		b.sh(everything)
		deny := "export DENY='" + denial + "'; "
		b.refusesWith(64, deny+"ringsync sync --engine uring s d").has("not available here.*(seccomp|io_uring_disabled)")
		b.sh(deny + "ringsync sync s d").has("^synced 5 files .* engine=").lacks("uring")
		b.expectCopy("s", "d")
	}
}

func TestLittleLockedMemory(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t).asStranger().onDisk()
	b.writeChapter()
	for _, kib := range []string{"64", "1500"} {
		b.sh("rm -rf d; ulimit -l " + kib + " || true; ringsync sync --engine uring s d; diff -r s d").has("^synced 403 files .* engine=uring")
		b.sh("rm -rf d; ulimit -l " + kib + " || true; ringsync sync s d; diff -r s d")
	}
}

func TestRingBatchesAcrossFiles(t *testing.T) {
	needLockedMemory(t)
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t).asStranger()
	b.writeChapter()
	b.sh("strace -f -y -o trace -e trace=io_uring_enter,io_uring_register,read,write,pread64,pwrite64 ringsync sync -j4 --engine uring s d; diff -r s d")
	trace, err := os.ReadFile(b.path("trace"))
	testenv.Check(t, err)
	if enters := strings.Count(string(trace), "io_uring_enter("); enters == 0 || enters > 50 {
		t.Errorf("%d calls of io_uring_enter for 403 files, want at most 50", enters)
	}
	output{t, string(trace)}.has("IORING_REGISTER_BUFFERS").lacks(`(read|write)(64)?\(\d+<` + regexp.QuoteMeta(b.dir) + `/[sd]/`)
}

func TestRingFeaturesReachTheKernel(t *testing.T) {
	needLockedMemory(t)
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	b := newBox(t).asStranger()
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
