package main

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ringsync/internal/test/testenv"
)

type isolated struct{ m *testing.M }

func (i isolated) Run() int { return testenv.Isolate(i.m, testenv.InMemory) }

func TestMain(m *testing.M) { testscript.Main(isolated{m}, map[string]func(){"ringsync": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Vars = append(env.Vars, testenv.Home(t, testenv.PublicTempDir(t), os.Geteuid())...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is "exec" with an exact exit code: exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec returns it bare
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func TestDemo(t *testing.T) {
	testenv.NeedTools(t, "go")
	demo := exec.Command("./demo.sh")
	demo.Env = append(os.Environ(), "RINGSYNC="+t.TempDir()+"/ringsync")
	if out, err := demo.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
