package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

type jsonLine struct {
	Type, Action, Finding, Command, Path, Op string
	PathBase64                               []byte `json:"path_base64"`
	Files, Failed, Missing                   int
}

func (o output) jsonLines() (all []jsonLine) {
	for line := range strings.Lines(o.text) {
		var parsed jsonLine
		testenv.Check(o.t, json.Unmarshal([]byte(line), &parsed))
		if parsed.PathBase64 != nil {
			parsed.Path = string(parsed.PathBase64)
		}
		all = append(all, parsed)
	}
	return all
}

func TestJSON(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	names := []string{"caf\xe9", "new\nline", "\x1b\u009b\u202e", `"\`}
	b.sh("mkdir s none; echo 1 > s/secret; chmod 0 s/secret")
	for _, name := range names {
		b.sh("echo 1 > 's/" + name + "'")
	}
	synced := b.exits(1, "$SYNC --json s d 2>/dev/null").lacks("[\x1b\u009b\u202e]").jsonLines()
	missing := b.exits(1, "ringsync verify --json s none").jsonLines()
	for _, name := range names {
		if !slices.ContainsFunc(synced, func(l jsonLine) bool { return l.Action == "copy" && l.Path == name }) ||
			!slices.ContainsFunc(missing, func(l jsonLine) bool { return l.Finding == "missing" && l.Path == name }) {
			t.Errorf("%q did not survive", name)
		}
	}
	if !slices.ContainsFunc(synced, func(l jsonLine) bool { return l.Type == "error" && l.Op == "open" && l.Path == "s/secret" }) {
		t.Errorf("no error in %+v", synced)
	}
	last := []jsonLine{synced[len(synced)-1], missing[len(missing)-1], b.sh("ringsync scan --json s").jsonLines()[0],
		b.exits(2, "$SYNC --json nowhere d 2>/dev/null").jsonLines()[0]}
	output{t, fmt.Sprintf("%+v", last)}.has(`Command:sync [^}]*Files:4 Failed:1`, `Command:verify [^}]*Missing:5`, `Command:scan [^}]*Files:5`, `Type:error [^}]*Path:nowhere`)
}

// onTerminal runs a script with standard error on a terminal, and returns what it drew.
func (b *box) onTerminal(width int, script string) output {
	master, terminal := testenv.Terminal(b)
	testenv.Check(b, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width)}))
	cmd := b.command("export TERM=xterm; unset NO_COLOR; " + script)
	cmd.Stderr = terminal
	testenv.Check(b, cmd.Start())
	testenv.Check(b, terminal.Close())
	drawn, _ := io.ReadAll(master) // which ends in EIO when the other side closes
	testenv.Check(b, cmd.Wait())
	return printed(b.T, string(drawn))
}

func TestProgressInALogFollowsData(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; head -c 8M /dev/urandom > s/image; truncate -s 1T s/image; : > log")
	w := &watching{b, b.start("ringsync sync -P --no-fsync --bwlimit 200K s d 2>> log")}
	w.awaitLog("\n")
	w.stop().has("^(copying|syncing)  ").lacks("[\r\x1b[]|h..m left")
}

func TestProgress(t *testing.T) {
	const slow = "mkdir s; head -c 3M /dev/urandom > s/f; ringsync sync --reflink=never --bwlimit 1M s d"
	for name, check := range map[string]func(b *box){
		"wide": func(b *box) {
			// A loaded machine may see only some of the lines, so they are tested in package progress.
			b.onTerminal(120, slow+" >&2").has(`\x1b\[32m=*.* (copying|syncing|flushing) +[\d.]+ \w+/3.0 MiB .* f\x1b`, `\r\x1b\[KCopied 1 file \(3.0 MiB\) in [\d.]+ s, at .*iB/s\b.*\.\r\n\z`)
		},
		"holes have no speed": func(b *box) {
			b.onTerminal(120, "mkdir s; head -c 3M /dev/urandom > s/f; truncate -s 1G s/f; ringsync sync --reflink=never --bwlimit 1M s d >&2").
				has(`Copied 1 file \(1.0 GiB\) in .*, at (\d\.\d MiB|\S+ KiB)/s`)
		},
		"narrow": func(b *box) {
			b.onTerminal(30, "export NO_COLOR=1; "+slow).has("copying|syncing").lacks(`\r[^\r\x1b]{30}|\x1b\[32m`)
		},
		"unwanted":    func(b *box) { b.onTerminal(120, slow+" --no-progress").lacks("copying|Copied|\x1b") },
		"no terminal": func(b *box) { b.sh(slow).has("^synced 1 files").lacks("copying") },
	} {
		t.Run(name, func(t *testing.T) { check(parallelBox(t)) })
	}
}

func TestUnwritableOutputIsAFailure(t *testing.T) {
	t.Parallel()
	newBox(t).exits(1, "mkdir s; $SYNC s d > /dev/full").has("no space left")
}
