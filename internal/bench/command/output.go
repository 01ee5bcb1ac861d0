package command

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
	"unicode/utf8"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/interrupt"
)

// signalGrace is how long a line may take to print after a signal.
const signalGrace = 200 * time.Millisecond

// output prints results on standard output, and all else on standard error.
type output struct {
	ctx   context.Context
	abort context.CancelCauseFunc
	json  bool
}

// write does not wait for a full pipe or a stopped terminal after a signal, since there is cleaning up to do.
func (o *output) write(to *os.File, line string) error {
	written := make(chan error, 1)
	go func() {
		_, err := to.WriteString(line + "\n")
		if errors.Is(err, syscall.EPIPE) {
			o.abort(interrupt.Error{Signal: syscall.SIGPIPE})
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-o.ctx.Done():
	}
	select {
	case err := <-written:
		return err
	case <-time.After(signalGrace):
		return o.ctx.Err()
	}
}

func (o *output) note(line string) { _ = o.write(os.Stderr, line) }

func (o *output) print(line string) error {
	if err := o.write(os.Stdout, line); err != nil {
		o.note("ringsync: " + text.Error(err))
		return errFailures
	}
	return nil
}

// result prints for people or for programs.
func (o *output) result(r interface{ Text() string }) error {
	if !o.json {
		return o.print(r.Text())
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return o.print(text.SafeJSON(line))
}

// errorRecord is an error as docs/dev/json.md describes it.
type errorRecord struct {
	Type       string `json:"type"`
	Op         string `json:"op,omitempty"`
	Path       string `json:"path,omitempty"`
	PathBase64 []byte `json:"path_base64,omitempty"`
	Message    string `json:"message"`
}

func (e errorRecord) Text() string { return "ringsync: " + e.Message }

func (o *output) failure(err error) {
	record := errorRecord{Type: "error", Message: text.Error(err)}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		record.Op, record.Path = failure.Op, failure.Path
	}
	if !utf8.ValidString(record.Path) {
		record.PathBase64 = []byte(record.Path)
	}
	o.note(record.Text())
	if o.json {
		_ = o.result(record)
	}
}
