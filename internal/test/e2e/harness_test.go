package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/bench/command"
	"ringsync/internal/test/drive"
	"ringsync/internal/test/testenv"
)

const nobody = 65534

// TestMain makes the test binary a helping program too, when it is called by one of their names.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "ringsync-bench" {
		os.Exit(command.Main(os.Args[1:]))
	}
	if filepath.Base(os.Args[0]) == "cut-rsh" {
		relayUntilCut(os.Args[1:])
		os.Exit(0)
	}
	if filepath.Base(os.Args[0]) == drive.ServerName {
		must(drive.Serve(os.Args[1:]))
		os.Exit(0)
	}
	if direction() != "" {
		must(flag.Set("test.skip", leftOutPattern()))
	}
	if testenv.IsIsolated() {
		os.Exit(testenv.Isolate(m, testenv.InMemory))
	}
	bin, err := os.MkdirTemp("", "ringsync-bin-")
	must(err)
	prepareCommands(bin)
	code := testenv.Isolate(m, testenv.InMemory)
	must(os.RemoveAll(bin))
	os.Exit(code)
}

// prepareCommands runs once, and the process of each test inherits what it sets.
func prepareCommands(bin string) {
	must(installStandIn(filepath.Join(bin, "ringsync")))
	must(os.Symlink("ringsync", filepath.Join(bin, "ringsync-rsync")))
	must(copyProgram("/proc/self/exe", filepath.Join(bin, "ringsync-bench")))
	must(os.Symlink("ringsync-bench", filepath.Join(bin, "cut-rsh")))
	must(os.Symlink("ringsync-bench", filepath.Join(bin, drive.ServerName)))
	must(os.WriteFile(filepath.Join(bin, "pipe-rsh"), []byte(pipeScript), 0o755))
	must(os.Chmod(bin, 0o755))
	must(os.Setenv("PATH", bin+":"+os.Getenv("PATH")+":/usr/sbin:/sbin"))
	must(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	must(os.Setenv("RINGSYNC_RSH", "false")) // a test reaches only a host of its own
	must(os.Setenv("RINGSYNC_HANDOVER", "never"))
	must(os.Setenv("RSYNC_RSH", "false"))
	syscall.Umask(0o022)
}

// installStandIn takes one that was built beforehand, for a machine that has no Go.
func installStandIn(path string) error {
	if built := os.Getenv("RINGSYNC_TEST_STANDIN"); built != "" {
		return copyProgram(built, path)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-tags=urfave_cli_no_docs", "-ldflags=-w",
		"-race="+strconv.FormatBool(detectsRaces()), "-o", path, "ringsync/internal/test/standin")
	build.Stderr = os.Stderr
	return cmp.Or(build.Run(), os.Chmod(path, 0o755), os.Setenv("RINGSYNC_TEST_STANDIN", path))
}

func copyProgram(from, to string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, program, 0o755), os.Chmod(to, 0o755))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// box is a directory in which a test runs commands. They run as an ordinary
// user unless the box is root's.
type box struct {
	*testing.T
	dir    string
	engine string
	root   bool
	user   int    // the ordinary one
	homes  string // one for each user, outside dir
	env    []string
}

func newBox(t *testing.T) *box {
	return &box{T: t, dir: testenv.PublicTempDir(t), engine: "auto", user: nobody, homes: testenv.PublicTempDir(t)}
}

// onDisk moves the box out of memory, where O_DIRECT, the page cache and flushes mean nothing.
func (b *box) onDisk() *box {
	var fs unix.Statfs_t
	if testenv.Check(b, unix.Statfs(b.dir, &fs)); fs.Type == unix.TMPFS_MAGIC && os.Geteuid() == 0 {
		b.dir = testenv.NewDisk(b, "ext4").Dir + "/box"
		testenv.Check(b, cmp.Or(os.Mkdir(b.dir, 0), os.Chmod(b.dir, 0o777)))
	}
	return b
}

// asStranger runs commands as a user whom no other test has, for limits that count all of a user's processes.
func (b *box) asStranger() *box {
	stranger := *b
	stranger.user = 1_000_000 + os.Getpid()
	return &stranger
}

func detectsRaces() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// testedEngines is all of them, but for the race detector. An engine belongs to
// one goroutine, so the one that keeps most files in flight shows it the most.
func testedEngines() []string {
	if direction() != "" { // no engine moves the bytes
		return []string{"auto"}
	}
	if detectsRaces() {
		return []string{"uring"}
	}
	return engine.Names()
}

func inEveryEngine(t *testing.T, test func(b *box)) {
	t.Helper()
	inEngines(t, testedEngines(), func(b *box) {
		b.Parallel()
		test(b)
	})
}

// inEngines runs one at a time, as subtests that serve FUSE must: a child that
// another one is starting can deadlock on a descriptor that it inherits.
func inEngines(t *testing.T, names []string, test func(b *box)) {
	t.Helper()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if _, err := engine.Check(name, engine.Options{}); err != nil {
				testenv.Skip(t, err.Error())
			}
			b := newBox(t)
			b.engine = name
			test(b)
		})
	}
}

func (b *box) asRoot() *box {
	testenv.NeedRoot(b)
	root := *b
	root.root = true
	return &root
}

// asSelf runs commands as whoever runs the tests, who alone may use their FUSE mounts.
func (b *box) asSelf() *box {
	self := *b
	self.root = true
	return &self
}

func (b *box) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(b.dir, name)
}

// attach makes name a symlink to a directory elsewhere.
func (b *box) attach(name, dir string) { testenv.Check(b, os.Symlink(dir, b.path(name))) }

// command prepares a shell script, in which $SYNC is sync with the box's engine.
func (b *box) command(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(b.Context(), 2*testenv.Patience) // a hang is a failure
	b.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.WaitDelay = b.dir, testenv.Patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC", "SYNC=ringsync sync --engine="+b.engine)
	user := os.Geteuid()
	if user == 0 && !b.root {
		user = b.user
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}
	}
	cmd.Env = slices.Concat(cmd.Env, testenv.Home(b, filepath.Join(b.homes, strconv.Itoa(user)), user), b.env)
	return cmd
}

// output is what a command printed, on both streams.
type output struct {
	t    *testing.T
	text string
}

// printed also looks for a race at the far end, whose exit code nobody sees.
func printed(t *testing.T, text string) output {
	t.Helper()
	return output{t, withoutFarWords(text)}.lacks("WARNING: DATA RACE")
}

func (b *box) exits(want int, script string) output {
	b.Helper()
	out, err := b.command(script).CombinedOutput()
	if got := exitCode(b.T, err); got != want {
		b.Fatalf("%s\nexit code %d, want %d:\n%s", script, got, want, out)
	}
	return printed(b.T, string(out))
}

func (b *box) sh(script string) output { b.Helper(); return b.exits(0, script) }

func exitCode(t *testing.T, err error) int {
	t.Helper()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitCode()
	}
	testenv.Check(t, err)
	return 0
}

func (o output) has(patterns ...string) output {
	o.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(o.text) {
			o.t.Fatalf("no match for %q in:\n%s", pattern, o.text)
		}
	}
	return o
}

func (o output) count(pattern string, want int) output {
	o.t.Helper()
	if got := len(regexp.MustCompile("(?m)"+pattern).FindAllString(o.text, -1)); got != want {
		o.t.Fatalf("%d matches for %q, want %d, in:\n%s", got, pattern, want, o.text)
	}
	return o
}

func (o output) lacks(pattern string) output { o.t.Helper(); return o.count(pattern, 0) }

// running is a ringsync in the background.
type running struct {
	*exec.Cmd
	t   *testing.T
	out bytes.Buffer
}

func (b *box) start(command string) *running {
	r := &running{Cmd: b.command("exec " + command), t: b.T}
	r.Stdout, r.Stderr = &r.out, &r.out
	testenv.Check(b, r.Start())
	return r
}

func (r *running) exits(want int) output {
	r.t.Helper()
	if got := exitCode(r.t, r.Wait()); got != want {
		r.t.Fatalf("exit code %d, want %d:\n%s", got, want, &r.out)
	}
	r.awaitNoProcess()
	return printed(r.t, r.out.String())
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	testenv.Await(t, what, done)
}
