package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"ringsync/internal/text"
)

// terminal is the standard streams. Results go to out, and all else to errOut.
type terminal struct {
	in          io.Reader
	out, errOut io.Writer
	abort       context.CancelCauseFunc

	inUsed   bool
	writeErr error // the first failure to print a result
}

func (t *terminal) print(line string) {
	_, err := io.WriteString(t.out, line+"\n")
	if errors.Is(err, syscall.EPIPE) {
		t.abort(interruption{syscall.SIGPIPE})
	}
	if t.writeErr == nil {
		t.writeErr = err
	}
}

func (t *terminal) failure(err error) { _, _ = fmt.Fprintln(t.errOut, "ringsync:", text.Error(err)) }

func (t *terminal) warning(message string) { t.failure(errors.New("warning: " + message)) }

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
