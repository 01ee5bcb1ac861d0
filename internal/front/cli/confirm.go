package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// input is standard input. It remembers whether a list has been read from it.
type input struct {
	from io.Reader
	used bool
}

func (in *input) Read(buf []byte) (int, error) {
	in.used = true
	return in.from.Read(buf)
}

// confirm asks a question that has "no" as its default, if a person is there
// to answer. Names in the question must be quoted already. A signal means no.
func (t *terminal) confirm(ctx context.Context, question string) (yes, asked bool) {
	if !t.canAsk() {
		return false, false
	}
	t.mu.Lock() // keeps the progress line and all other output off the question
	defer t.mu.Unlock()
	t.drawStatus("")
	if _, err := io.WriteString(t.errOut, question+" [y/N] "); err != nil {
		return false, true
	}
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(t.stdin.from).ReadString('\n')
		typed <- line
	}()
	var line string
	select {
	case line = <-typed:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") { // Ctrl-C or Ctrl-D, which leave the cursor on the question
		_, _ = io.WriteString(t.errOut, "\n")
		return false, true
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes", true
}

func (t *terminal) canAsk() bool {
	keyboard, ok := t.stdin.from.(*os.File)
	if !ok || t.stdin.used || t.Width() == 0 {
		return false
	}
	// This fails unless standard input is the process's own terminal.
	foreground, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp()
}
