package protocol

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"ringsync/internal/model/problem"
	"ringsync/internal/remote/wire"
	"ringsync/internal/wording"
)

// An error travels in words, since it is not plain data.
// With the words go its errno and its codes, which the other end acts on.

// trouble is an error as it travels.
type trouble struct {
	isEntry  bool // it is an *fs.PathError, with op and path
	isCall   bool // it is an *os.SyscallError, with op
	op, path string
	words    string
	errno    uint32
	// ofBackup is the errno of a failed backup, which must not pass for the destination's.
	ofBackup uint32
	codes    []problem.Code
}

func troubleOf(err error) (t trouble) {
	if p, ok := errors.AsType[*problem.Problem](err); ok && p.Code == problem.BackupFailed {
		errno, _ := errors.AsType[syscall.Errno](p.Err)
		t.ofBackup = uint32(errno)
	}
	err = wording.Error(err)
	switch outer := err.(type) { //nolint:errorlint // only the outermost has its own form
	case *fs.PathError:
		t.isEntry, t.op, t.path, err = true, outer.Op, outer.Path, outer.Err
	case *os.SyscallError:
		t.isCall, t.op, err = true, outer.Syscall, wording.Error(outer.Err)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	t.words, t.errno = err.Error(), uint32(errno)
	for code := range problem.Last {
		if errors.Is(err, code) {
			t.codes = append(t.codes, code)
		}
	}
	return t
}

func (t *trouble) asError() error {
	cause := &farError{words: t.words}
	if t.errno != 0 {
		cause.causes = append(cause.causes, syscall.Errno(t.errno))
	}
	if t.ofBackup != 0 {
		cause.causes = append(cause.causes, problem.Because(problem.BackupFailed, syscall.Errno(t.ofBackup)))
	}
	for _, code := range t.codes {
		cause.causes = append(cause.causes, code)
	}
	switch {
	case t.isEntry:
		return &fs.PathError{Op: t.op, Path: t.path, Err: cause}
	case t.isCall:
		return os.NewSyscallError(t.op, cause)
	}
	return cause
}

// farError has the peer's own words, which text.Error makes safe to print.
type farError struct {
	words  string
	causes []error
}

func (e *farError) Error() string   { return e.words }
func (e *farError) Unwrap() []error { return e.causes }

// codeError takes nil too.
func codeError(c *wire.Codec, err *error) {
	var t trouble
	present := *err != nil
	if present {
		t = troubleOf(*err)
	}
	c.Flags(&present, &t.isEntry, &t.isCall)
	if !present {
		return
	}
	c.String(&t.op)
	c.String(&t.path)
	c.String(&t.words)
	wire.Number(c, &t.errno)
	wire.Number(c, &t.ofBackup)
	wire.List(c, &t.codes, func(code *problem.Code) { wire.Number(c, code) })
	if c.IsReading() {
		*err = t.asError()
	}
}
