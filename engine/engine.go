// Package engine moves byte ranges between open files.
//
// An engine knows nothing of names, metadata or temporary files. Read rw.go
// first and uring.go second: they are the same loop, once waiting for every
// call and once queueing calls and collecting their results.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// An Engine copies jobs, perhaps many at a time. It must be opened, used and
// closed by one goroutine, and every Done runs on that goroutine.
//
// Package enginetest checks an implementation against these rules.
type Engine interface {
	// Copy takes on a job, waiting only for as long as it has no room. It may
	// call Done for this job and for earlier ones. Once ctx ends, no more of
	// the job is started and its result is the context's error.
	Copy(ctx context.Context, job Job)
	// Drain finishes every job. Call it before waiting for anything else:
	// an engine need not make progress between calls.
	Drain()
	// Close drains the engine and frees it.
	Close() error
}

// A Job is the content of one file, or part of it.
type Job struct {
	// Src and Dst are descriptors, which must stay open until Done.
	Src, Dst int
	// SrcDevice and DstDevice are their st_dev. They are optional, and save
	// the engine a call each.
	SrcDevice, DstDevice uint64
	// Ranges are copied to the same offsets in Dst. They ascend and do not overlap.
	Ranges []Range
	// Align is the block size that O_DIRECT demands, or 0 without it. It must
	// divide the chunk size, every offset, and every length but the last. If
	// the last range ends inside a block, Dst is made to end there. An engine
	// that cannot keep to a block size may fail such a job.
	Align int
	// Sink, if set, is given the bytes of all ranges, in order.
	Sink io.Writer
	// Reserve, if set, is called once before any data is written, unless a
	// reflink makes room needless. Its error becomes the job's.
	Reserve func() error
	// Written, if set, is told of each chunk once it is in Dst, by ascending offset, though
	// an engine may start over. It may wait, and its error becomes the job's. A reflink writes nothing.
	Written func(Range) error
	// BypassCache, if set, offers O_DIRECT for a job of one range from offset 0. An engine that
	// takes the offer calls it before Reserve. It turns the flag on, and returns the new Align.
	BypassCache func() (align int)
	// Done is called exactly once, after the kernel has finished with both
	// descriptors. It must not block or call the engine.
	Done func(Result)
}

// A Range is Length bytes at Offset.
type Range struct{ Offset, Length int64 }

// Result is the outcome of a job.
type Result struct {
	// Engine names the engine that did the work.
	Engine string
	// Bytes counts what was written. After an error, it need not be contiguous.
	Bytes int64
	// Err is the first cause of failure. A failed call is an *os.SyscallError
	// named "read" for the source and "write" for the destination; a source
	// that ends inside a range gives io.ErrUnexpectedEOF.
	Err error
}

// ErrUnavailable marks an engine that this machine does not allow.
var ErrUnavailable = errors.New("not available here")

type registration struct {
	name string
	// check returns the engine that will do most of the work here.
	check func(Options) (string, error)
	open  func(Options) (Engine, error)
}

func registry() []registration {
	everywhere := func(name string) func(Options) (string, error) {
		return func(Options) (string, error) { return name, nil }
	}
	return []registration{
		{autoName, checkAuto, openAuto},
		{uringName, checkUring, openUring},
		{kernelName, everywhere(kernelName), openKernel},
		{rwName, everywhere(rwName), openRW},
	}
}

// Names lists the engines, the default first.
func Names() []string {
	var names []string
	for _, r := range registry() {
		names = append(names, r.name)
	}
	return names
}

func find(name string, opts Options) (registration, error) {
	for _, r := range registry() {
		if r.name == name {
			return r, opts.Validate()
		}
	}
	return registration{}, fmt.Errorf("unknown engine %q", name)
}

// Check tries the named engine out, and returns the name under which it
// works: its own, or for "auto" that of its first choice here. There is no
// need to call it before Open, which fails in the same way.
func Check(name string, opts Options) (string, error) {
	r, err := find(name, opts)
	if err != nil {
		return "", err
	}
	return r.check(opts.withDefaults())
}

// Open starts the named engine. If this machine does not allow it, the error
// wraps ErrUnavailable; only "auto" then takes another in its place.
//
// The engine forgives some mistakes. A job may lack Done. A second Close does
// nothing. A job given after Close fails, and so does one that the engine
// cannot do because it came from a second goroutine.
func Open(name string, opts Options) (Engine, error) {
	r, err := find(name, opts)
	if err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	e, err := r.open(opts)
	if err != nil {
		return nil, err
	}
	if opts.Readahead {
		e = &readahead{Engine: e, depth: opts.Depth}
	}
	return &guard{name: name, inner: e}, nil
}
