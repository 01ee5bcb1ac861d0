package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"

	"ringsync/internal/lines"
	"ringsync/internal/text"
)

// terminal is the standard streams. Results go to out, and all else to errOut.
type terminal struct {
	in          lines.Inputs
	out, errOut io.Writer
	abort       context.CancelCauseFunc

	mu          sync.Mutex // keeps lines whole
	json        bool
	statusShown bool
	writeErr    error // the first failure to print a result
}

func (t *terminal) print(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drawStatus("")
	_, err := io.WriteString(t.out, line+"\n")
	if errors.Is(err, syscall.EPIPE) {
		t.abort(interruption{syscall.SIGPIPE})
	}
	if t.writeErr == nil {
		t.writeErr = err
	}
}

// note prints what is neither a result nor a problem.
func (t *terminal) note(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drawStatus("")
	if _, err := io.WriteString(t.errOut, line+"\n"); errors.Is(err, syscall.EPIPE) {
		t.abort(interruption{syscall.SIGPIPE})
	}
}

func (t *terminal) failure(err error) { t.problem("ringsync: ", errorEvent(err)) }

func (t *terminal) warning(message string) {
	t.problem("ringsync: warning: ", event{Type: "warning", Message: text.Error(errors.New(message))})
}

// problem tells people in any case, and with --json, programs too.
func (t *terminal) problem(prefix string, e event) {
	if t.note(prefix + e.Message); t.json {
		t.printResult(e)
	}
}

// count is one key=value of a summary line.
type count struct {
	key string
	n   int64
}

// nonZero formats the counts that are not zero, each after a space.
func nonZero(counts ...count) string {
	var out strings.Builder
	for _, c := range counts {
		if c.n != 0 {
			fmt.Fprintf(&out, " %s=%d", c.key, c.n)
		}
	}
	return out.String()
}
