package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/interrupt"
	"ringsync/internal/test/testenv"
)

// TestMain lets the test binary ask one question, since that takes a process with a terminal of its own.
func TestMain(m *testing.M) {
	if os.Getenv("ASK") == "" {
		os.Exit(testenv.Isolate(m, testenv.InMemory))
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer interrupt.CancelOnSignal(cancel)()
	term := newTerminal(os.Stdin, os.Stdout, os.Stderr, cancel)
	if os.Getenv("ASK") == "after a list" {
		_ = term.in.ReadList("-", false, func(string) error { return nil })
	}
	term.Status("working")
	yes, asked := term.confirm(ctx, "Go on?")
	fmt.Printf("yes=%v asked=%v", yes, asked)
}

func TestConfirm(t *testing.T) {
	const yes, no, notAsked = "yes=true asked=true", "yes=false asked=true", "yes=false asked=false"
	const ctrlC, ctrlD = "\x03", "\x04"
	for _, c := range []struct{ script, typed, want string }{
		{`ASK=1 exec "$0"`, "y\n", yes},
		{`ASK=1 exec "$0"`, " YeS \r", yes},
		{`ASK=1 exec "$0"`, "\n", no},
		{`ASK=1 exec "$0"`, "yesterday\n", no},
		{`ASK=1 exec "$0"`, ctrlD, no},
		{`ASK=1 exec "$0"`, "y" + ctrlC, no},
		{`echo y | ASK=1 "$0"`, "", notAsked},
		{`ASK=1 "$0" 2>/dev/null`, "", notAsked},
		{`set -m; ASK=1 "$0" & wait`, "", notAsked},
		{`ASK='after a list' "$0"`, ctrlD + ctrlD, notAsked},
	} {
		t.Run(fmt.Sprintf("%s %q", c.script, c.typed), func(t *testing.T) {
			t.Parallel()
			keyboard, tty := testenv.Terminal(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var result strings.Builder
			cmd := exec.CommandContext(ctx, "sh", "-c", c.script, os.Args[0])
			cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = tty, &result, tty, time.Second
			cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true, Setctty: true}
			testenv.Check(t, cmd.Start())
			testenv.Check(t, tty.Close())
			if c.want != notAsked {
				shown, _ := bufio.NewReader(keyboard).ReadString(']')
				if !strings.HasSuffix(shown, "working\x1b[K\r\x1b[KGo on? [y/N]") {
					t.Errorf("the terminal shows %q", shown)
				}
			}
			if c.typed != "" {
				_, err := io.WriteString(keyboard, c.typed)
				testenv.Check(t, err)
			}
			testenv.Check(t, cmd.Wait())
			if result.String() != c.want {
				t.Errorf("got %s, want %s", &result, c.want)
			}
		})
	}
}
