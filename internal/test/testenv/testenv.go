// Package testenv gives tests what they need from the machine: root, tools,
// rings and filesystems of their own.
package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"ringsync/internal/sys/ring"
)

// Skip skips a test that this machine cannot run. In CI, where every test
// must run, it fails it instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("RINGSYNC_NO_SKIP") != "" {
		t.Fatalf("may not skip: %s", reason)
	}
	t.Skip(reason)
}

// NeedRoot skips the test for an ordinary user.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "needs root")
	}
}

// NeedTools skips the test unless all the programs are installed.
func NeedTools(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Skip(t, "needs "+name)
		}
	}
}

// NeedRing skips the test where io_uring is denied.
func NeedRing(t testing.TB) {
	t.Helper()
	r, err := ring.New(1, 0)
	if err != nil {
		Skip(t, "needs io_uring: "+ring.Explain(err))
	}
	Check(t, r.Close())
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Run runs a program that must succeed, and returns what it printed.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	NeedTools(t, name)
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// Patience is how long a test waits for what is sure to happen. Only a failing test uses it up.
const Patience = 2 * time.Minute

// Await asks until done says yes, and less often the longer that takes.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(min(2*time.Millisecond+time.Since(start)/10, 20*time.Millisecond)) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
