package testenv

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Place is where the tests of a package keep their temporary files.
type Place int

const (
	// InMemory is a tmpfs, if the machine can give one that holds extended attributes. Otherwise it is OnDisk.
	InMemory Place = iota
	// OnDisk is the machine's temporary directory, for tests of O_DIRECT, the page cache and the like.
	OnDisk
)

// parentSetting tells a process that it is there for one test. It holds the pid of the process
// that started it, so that a suite which a test starts in turn isolates its own tests.
const parentSetting = "RINGSYNC_TEST_PARENT"

// IsIsolated reports whether Isolate has started this process.
func IsIsolated() bool { return os.Getenv(parentSetting) == strconv.Itoa(os.Getppid()) }

// Isolate stands for m.Run. It runs the top-level tests in parallel, each in a process of its own, with its own
// home, temporary directory and, where that is allowed, mount namespace. So a test may set what belongs to
// the process, and nothing keeps its filesystems mounted or inherits its descriptors.
func Isolate(m *testing.M, place Place) (exitCode int) {
	// Many tests mostly wait. The command line can still say otherwise.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.NumCPU()))
	flag.Parse()
	run := runEach
	switch {
	case IsIsolated():
		run = runHere
	case testFlag("list") != "":
		return m.Run()
	case testFlag("bench")+testFlag("fuzz")+testFlag("cpuprofile")+testing.CoverMode() != "":
		run = runTogether
	}
	exitCode, err := run(m, place)
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot isolate the tests:", err)
		return 1
	}
	return exitCode
}

func testFlag(name string) string { return flag.Lookup("test." + name).Value.String() }

// runTogether is for a run that measures its own process.
func runTogether(m *testing.M, _ Place) (int, error) {
	dir, err := newPublicDir()
	if err != nil {
		return 0, err
	}
	defer removeAll(dir) //nolint:errcheck // each test answers for its own files
	keepGoSettings()
	if err := os.Setenv("TMPDIR", dir); err != nil {
		return 0, err
	}
	return runHere(m, OnDisk)
}

// runHere runs in a temporary directory that is the process's own.
func runHere(m *testing.M, place Place) (int, error) {
	dir := os.TempDir()
	if place == InMemory && hasOwnMounts() && unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=777") == nil {
		if unix.Setxattr(dir, "user.probe", nil, 0) != nil { // before Linux 6.6
			_ = unix.Unmount(dir, 0)
		}
	}
	home, err := makeHome(dir+"/home", os.Geteuid())
	for _, setting := range home {
		name, value, _ := strings.Cut(setting, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func hasOwnMounts() bool {
	own, _ := os.Readlink("/proc/self/ns/mnt")
	parents, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", os.Getppid()))
	return err == nil && own != parents
}

// suite starts the test binary again for each test.
type suite struct {
	binary     string
	namespaces uintptr
	subtests   string // what -run asks for below the top level
}

func runEach(*testing.M, Place) (int, error) {
	binary, err := os.Executable()
	if err != nil {
		return 0, err
	}
	top, _, _ := strings.Cut(testFlag("run"), "/")
	s := suite{binary, unix.CLONE_NEWNS, strings.TrimPrefix(testFlag("run"), top)}
	list := func() ([]byte, error) { return s.command("-test.list=" + top + "|^$").CombinedOutput() }
	listed, err := list()
	if errors.Is(err, os.ErrPermission) {
		s.namespaces = 0
		listed, err = list()
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, listed)
	}
	names := slices.DeleteFunc(strings.Fields(string(listed)), func(name string) bool { return strings.HasPrefix(name, "Benchmark") })
	if len(names) == 0 {
		fmt.Fprintln(os.Stderr, "testing: warning: no tests to run")
	}
	keepGoSettings()
	if !s.runAll(names) {
		fmt.Println("FAIL")
		return 1, nil
	}
	fmt.Println("PASS")
	return 0, nil
}

func (s suite) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: s.namespaces, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (s suite) runAll(names []string) (passed bool) {
	var failed atomic.Bool
	var running sync.WaitGroup
	parallel, _ := strconv.Atoi(testFlag("parallel"))
	turns := make(chan struct{}, max(parallel, 1))
	for _, name := range names {
		if turns <- struct{}{}; failed.Load() && testFlag("failfast") == "true" {
			break
		}
		running.Go(func() {
			defer func() { <-turns }()
			printed, err := s.runOne(name)
			if err != nil {
				failed.Store(true)
				printed = fmt.Appendf(printed, "%s failed: %v\n", name, err)
			}
			_, _ = os.Stdout.Write(printed)
		})
	}
	running.Wait()
	return !failed.Load()
}

// verdict matches what a test binary says about its whole run.
var verdict = regexp.MustCompile(`(?m)^\x16?(PASS|FAIL|testing: warning: no tests to run)\n`)

func (s suite) runOne(name string) (printed []byte, err error) {
	dir, err := newPublicDir()
	if err != nil {
		return nil, err
	}
	defer removeAll(dir) //nolint:errcheck // each test answers for its own files

	// Without a log of the files that were read, go test caches no result.
	cmd := s.command(append(slices.Clone(os.Args[1:]), "-test.run=^"+name+"$"+s.subtests, "-test.skip="+testFlag("skip"), "-test.testlogfile=")...)
	cmd.Env = append(cmd.Env, "TMPDIR="+dir, fmt.Sprint(parentSetting, "=", os.Getpid()))
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, time.Minute
	err = cmd.Run()
	if state := cmd.ProcessState; state != nil && testing.Verbose() {
		fmt.Fprintf(&out, "processor time: %.2fs %s\n", (state.UserTime() + state.SystemTime()).Seconds(), name)
	}
	return verdict.ReplaceAll(out.Bytes(), nil), err
}
