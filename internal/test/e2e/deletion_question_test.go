package e2e

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

const question = "[y/N] "

// answering runs a script with standard input and standard error on a terminal, and types
// the keys at each question. It returns what the terminal showed.
func (b *box) answering(keys string, want int, script string) output {
	b.Helper()
	master, terminal := testenv.Terminal(b)
	cmd := b.command(script)
	cmd.Stdin, cmd.Stderr = terminal, terminal
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = false, true, true
	testenv.Check(b, cmd.Start())
	testenv.Check(b, terminal.Close())

	var shown strings.Builder
	for screen := bufio.NewReader(master); ; {
		next, err := screen.ReadByte()
		if err != nil { // EIO, once the other side has closed
			break
		}
		shown.WriteByte(next)
		if strings.HasSuffix(shown.String(), question) {
			_, err := master.WriteString(keys)
			testenv.Check(b, err)
		}
	}
	if got := exitCode(b.T, cmd.Wait()); got != want {
		b.Fatalf("%s\nexit code %d, want %d:\n%s", script, got, want, &shown)
	}
	return printed(b.T, shown.String())
}

// doubtfulDeletions make trees s and d that a user is unlikely to want mirrored, and that are not refused.
func doubtfulDeletions() []string {
	const unrelated = "mkdir s d; echo a > s/photo; for i in $(seq %d); do echo $i > d/tax$i; done"
	return []string{
		fmt.Sprintf(unrelated, 18),
		fmt.Sprintf(unrelated, 50) + "; touch s/.DS_Store d/.DS_Store",
		fmt.Sprintf(unrelated, 50) + "; touch s/Thumbs.db d/Thumbs.db",
		fmt.Sprintf(unrelated, 50) + "; mkdir s/.Trash-1000 d/.Trash-1000 's/System Volume Information' 'd/System Volume Information'",
		// The operands are swapped.
		"mkdir s d; for i in $(seq 30); do echo old > s/$i; echo newer > d/$i; echo new > d/new$i; done; touch -d @1600000000 s/*",
	}
}

func TestDoubtfulDeletionIsAskedAbout(t *testing.T) {
	forVariants(t, doubtfulDeletions(), func(b *box, trees string) {
		b.sh(trees)
		b.untouched(".", func() { b.answering("n\n", 2, "$SYNC --delete --manifest m s d").count(`\[y/N\] `, 1) })
		b.answering("y\n", 0, "$SYNC --delete s d").count(`\[y/N\] `, 1)
		b.expectCopy("s", "d")
	})
}

func TestDoubtfulDeletionWithoutATerminalWarns(t *testing.T) {
	forVariants(t, doubtfulDeletions(), func(b *box, trees string) {
		b.sh(trees)
		b.sh("echo n | $SYNC --delete s d").has("warning").lacks(`y/N`)
		b.expectCopy("s", "d")
	})
}

func TestOnlyYesAnswersTheQuestion(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(doubtfulDeletions()[0])
	const endOfInput, interrupt = "\x04", "\x03"
	b.untouched(".", func() {
		for _, keys := range []string{"\n", "no\n", "yesterday\n", endOfInput} {
			b.answering(keys, 2, "$SYNC --delete s d")
		}
		b.answering(interrupt, 130, "exec $SYNC --delete s d")
		for _, command := range []string{"$SYNC --delete-excluded", "$SYNC --delete-before", "$SYNC --delete --max-delete 100", "timeout --foreground 20 ringsync watch --delete"} {
			b.answering("n\n", 2, command+" s d").has(`\[y/N\] `)
		}
	})
	b.answering("yes\n", 0, "$SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestNoQuestionIsAsked(t *testing.T) {
	forVariants(t, []string{
		"$SYNC --delete --force-delete s d",
		"$SYNC --delete s d < /dev/null",
		"$SYNC --delete s d 2> log",
		"ringsync rsync -a --delete s/ d",
		"cp -a s/photo d; $SYNC --delete s d",
	}, func(b *box, script string) {
		b.sh(doubtfulDeletions()[0])
		b.answering("n\n", 0, script).lacks(`y/N`)
		b.expectCopy("s", "d")
	})
}

func TestRefusalsAreNotTurnedIntoQuestions(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p empty photos backup/photos strange; echo a | tee photos/f backup/f; for i in $(seq 21); do : > strange/$i; done")
	b.untouched(".", func() {
		for _, operands := range []string{"empty backup", "photos backup", "photos strange"} {
			b.answering("y\n", 2, "$SYNC --delete "+operands).has("--force-delete").lacks(`y/N`)
		}
	})
}
