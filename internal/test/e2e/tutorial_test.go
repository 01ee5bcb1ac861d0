package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// tutorial returns the pages in the order in which they are read.
func tutorial(t *testing.T) (text string) {
	for _, name := range []string{"readiness-vs-completion", "writing-a-ring", "a-ring-under-load", "measuring-a-ring"} {
		page, err := os.ReadFile("../../../docs/learn/" + name + ".md")
		testenv.Check(t, err)
		text += string(page)
	}
	return text
}

// TestTutorial runs each command that the tutorial shows after a prompt.
func TestTutorial(t *testing.T) {
	needRingServer(t)
	testenv.NeedTools(t, "strace", "go")
	examples, err := filepath.Abs("../../../examples")
	testenv.Check(t, err)
	b := newBox(t).asStranger()
	b.onDisk()
	b.env = []string{"EXAMPLES=" + examples, "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false -ldflags=-s"}

	// What the text says about the output of the command that ends so.
	claims := map[string][]string{
		"./netpoller":       {`EPOLL_CTL_ADD`, `"hello", 16\) += 5`},
		"lab models":        {`epoll_wait = 1`, `io_uring_enter = 1`},
		"tree tree-copy":    {`READ_FIXED .* IO_LINK`, `enter submitted=6 waited-for=6 time=\S+ took=`},
		"./cat tree/b":      {`^hello$`},
		"copy big big-copy": {`io_uring_enter\(\d+, 16, 16, (?s:.*)io_uring_enter\(\d+, 16, 16, `},
		"./overflow":        {`12 requests: ready=8 overflowed=true\n.*8\]: ready=0 overflowed=true\n.*ready=4 overflowed=false\n.*\[9 10 11 12\]`},
		"./probe 3 55 200":  {`^opcode 3: true$`, `^opcode 200: false$`},
		"setup ./probe 0":   {`io_uring_setup\(5, `, `sq_entries=8, cq_entries=16`},
		"./sqpoll":          {`^submitted: .* ready=3$`},
		"online cpus":       {`WRITE.* result=-ECANCELED`, `engine=rw`},
		"--syscalls many":   {`data \+ metadata`, `runtime`},
		"lab disk .":        {`p50 +p99 +p99.9`},
		"tree durable":      {`io_uring_enter\(\S+ 6, 6,(?s:.*)fsync\((?s:.*)renameat2?\(.*"a"(?s:.*)fsync\(\d+<\S+/durable>`},
		"./failed-fsync":    {`^WRITE: ENOSPC, .*: ECANCELED$`, `^FSYNC: EINVAL, .*: done$`},
		"lab net":           {`syscalls/req .* process/req +CPU µs/req`},
		"many by-rw":        {` 400 pwrite64$`},
		"many by-ring":      {` \d+ io_uring_enter$`},
		"io_uring trace":    {`io_uring_setup\(128,`, `mmap\(NULL, 8192,`, `IORING_REGISTER_BUFFERS`, `io_uring_enter\(\S+ 6, 6,`},
	}
	briefly := strings.NewReplacer("lab disk", "lab disk --size 8M --duration 10ms", "lab syscall", "lab syscall --duration 10ms",
		"lab net", "lab net --connections 10 --duration 10ms", "--syscalls many", "--syscalls tree")
	for _, match := range regexp.MustCompile(`(?m)^\$ (.*)$`).FindAllStringSubmatch(tutorial(t), -1) {
		command := match[1]
		if strings.HasPrefix(command, "go ") {
			b.asSelf().sh(command) // an ordinary user has no build cache
			continue
		}
		out := b.sh("export TMPDIR=$PWD; " + briefly.Replace(command))
		for ending, patterns := range claims {
			if strings.HasSuffix(command, ending) {
				out.has(patterns...)
				delete(claims, ending)
			}
		}
	}
	for ending := range claims {
		t.Errorf("no command ends with %q", ending)
	}
}

// A block of Go names its file after the language, and may be indented less than it is there.
func TestTutorialShowsTheRealCode(t *testing.T) {
	unindented := func(code string) string { return "\n" + strings.ReplaceAll(code, "\t", "") }
	blocks := regexp.MustCompile("(?ms)^```go ?([^\n]*)\n(.*?)^```").FindAllStringSubmatch(tutorial(t), -1)
	if len(blocks) == 0 {
		t.Fatal("found no code")
	}
	for _, block := range blocks {
		name, code := block[1], block[2]
		source, err := os.ReadFile("../../../examples/" + name)
		if err != nil || !strings.Contains(unindented(string(source)), unindented(code)) {
			t.Errorf("this is not in examples/%s (%v):\n%s", name, err, code)
		}
	}
}
