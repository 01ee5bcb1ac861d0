// Package problem names what can go wrong in a sync, as codes and values. It
// has no sentences: package wording turns a problem into one.
package problem

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"ringsync/internal/model/meta"
)

// Problem is a code with its particulars. Each code says which it has.
type Problem struct {
	Code         Code
	Path, Other  string // as the user would spell them
	Role         Role
	Count, Limit int64
	Aspects      meta.Aspects
	Type         meta.Type
	Examples     []string
	Causes       []Code // one for each example
	Err          error  // the cause
	// Sentence is set if the far end of a connection has put it in words already.
	Sentence string
}

// Role is what a path that the user named is for.
type Role int

// The roles beside source and destination.
const (
	Backups Role = iota + 1
	Manifest
	RequiredMount
	Partials
	Scratch
	CopiedReference
	ComparedReference
)

// Error is for debugging.
func (p *Problem) Error() string { return fmt.Sprintf("%v %q %q: %v", p.Code, p.Path, p.Other, p.Err) }

// Unwrap lets errors.Is find the code, and the cause if that concerns the
// destination. A full backup directory must not pass for a full destination.
func (p *Problem) Unwrap() []error {
	if p.Err == nil || p.Code == BackupFailed {
		return []error{p.Code}
	}
	return []error{p.Code, p.Err}
}

// At returns a problem that concerns one path.
func At(code Code, path string) *Problem { return &Problem{Code: code, Path: path} }

// Because returns a problem that has a cause.
func Because(code Code, err error) *Problem { return &Problem{Code: code, Err: err} }

// IsErrno reports whether err comes from one of the errnos.
func IsErrno(err error, errnos ...syscall.Errno) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains(errnos, errno)
}

// Entry names the operation and the path of a failure. If err names a system
// call itself, that is the operation.
func Entry(op, path string, err error) error {
	if call, ok := errors.AsType[*os.SyscallError](err); ok && call.Error() == err.Error() {
		op, err = call.Syscall, call.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
