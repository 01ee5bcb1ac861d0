package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/interrupt"
)

// terminal is the standard streams. Results go to out, and all else to errOut.
type terminal struct {
	stdin       io.Reader
	in          lines.Inputs
	out, errOut *stream
	abort       context.CancelCauseFunc
	log         *logFile // set before any work starts; nil without --log-file

	threadsAtStart int        // how many were allowed, as far as a usual run needs to know
	tooFewThreads  error      // set at the start, if no work can be done
	login          sync.Mutex // so that one ssh at a time may ask for a password
	hasStatus      bool       // set before any work starts
	changing       sync.Mutex // held while there is something that a signal must clean up

	mu          sync.Mutex // keeps lines whole
	json        bool
	statusShown bool
	loggingIn   bool  // so ssh may be prompting on the line where the status would be
	writeErr    error // the first failure to print a result
}

func newTerminal(stdin io.Reader, stdout, stderr io.Writer, abort context.CancelCauseFunc) *terminal {
	return &terminal{stdin: stdin, in: lines.Inputs{Stdin: stdin}, out: newStream(stdout), errOut: newStream(stderr), abort: abort}
}

func (t *terminal) print(line string) { _, _ = t.Write(asLine(line)) }

// Write prints a result. A failure is also kept for the exit code.
func (t *terminal) Write(result []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n, err := t.write(t.out, result)
	if t.writeErr == nil {
		t.writeErr = err
	}
	return n, err
}

// note prints what is neither a result nor a problem.
func (t *terminal) note(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.write(t.errOut, asLine(line))
}

func asLine(line string) []byte { return append(append(make([]byte, 0, len(line)+1), line...), '\n') }

// write needs t.mu.
func (t *terminal) write(to *stream, data []byte) (int, error) {
	t.drawStatus("")
	n, err := to.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		t.abort(interrupt.Error{Signal: syscall.SIGPIPE})
	}
	return n, err
}

func (t *terminal) failure(err error) { t.problem("ringsync: ", errorRecord(err)) }

func (t *terminal) warning(message string) {
	t.problem("ringsync: warning: ", record{Type: "warning", Message: text.Error(errors.New(message))})
}

// problem tells people in any case, and with --json, programs too.
func (t *terminal) problem(prefix string, e record) {
	t.log.add(e.Type + ": " + e.Message)
	t.note(prefix + e.Message)
	if t.json {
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
