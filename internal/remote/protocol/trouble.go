package protocol

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/problem"
	"ringsync/internal/remote/wire"
)

// An error travels in words, so that a release can print one that it does not
// know. With the words go the few things that the other end acts on.

// travellingCodes is the problems that keep their code. A code's number is its
// position, counting from 1, so the list may only grow at its end.
func travellingCodes() []problem.Code {
	return []problem.Code{
		problem.Changing, problem.DestFull, problem.NoRoom, problem.Locked, problem.Overridable, problem.TooMany, problem.CannotCount,
		problem.MetadataLost, problem.SnapshotUnusable, problem.SubvolumeSkipped, problem.MountNotDeleted,
		problem.LinkRefused, problem.SameInode, problem.Grew, problem.NewerNotVerified, problem.TooOld, problem.Torn, problem.Clobber, problem.ContentDiffered, problem.NoParent,
	}
}

// codeProblem reads a number that it does not know as None.
func codeProblem(c *wire.Codec, code *problem.Code) {
	known := travellingCodes()
	number := slices.Index(known, *code) + 1
	wire.Number(c, &number)
	if c.IsReading() && number > 0 && number <= len(known) {
		*code = known[number-1]
	}
}

// trouble is an error as it travels.
type trouble struct {
	isEntry  bool // it is an *fs.PathError, with op and path
	isCall   bool // it is an *os.SyscallError, with op
	op, path string
	words    string
	errno    uint32
	codes    []problem.Code
}

func troubleOf(err error) (t trouble) {
	err = wording.Error(err)
	switch outer := err.(type) { //nolint:errorlint // only the outermost has its own form
	case *fs.PathError:
		t.isEntry, t.op, t.path, err = true, outer.Op, outer.Path, outer.Err
	case *os.SyscallError:
		t.isCall, t.op, err = true, outer.Syscall, wording.Error(outer.Err)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	t.words, t.errno = err.Error(), uint32(errno)
	t.codes = slices.DeleteFunc(travellingCodes(), func(code problem.Code) bool { return !errors.Is(err, code) })
	return t
}

func (t *trouble) asError() error {
	cause := &farError{words: t.words}
	if t.errno != 0 {
		cause.causes = append(cause.causes, syscall.Errno(t.errno))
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
	wire.List(c, &t.codes, func(code *problem.Code) { codeProblem(c, code) })
	if c.IsReading() {
		*err = t.asError()
	}
}
