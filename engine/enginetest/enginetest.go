// Package enginetest checks that an engine keeps the rules of engine.Engine.
package enginetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/sys/fsx"
)

// Run tests an engine on real files in the test's temporary directory. It
// needs no privileges.
//
// Each subtest calls open, and closes the engine, on one goroutine. An engine
// may ignore the options. If it holds jobs between calls, it must keep to
// Depth. If it calls Pace, it must do so for every byte.
func Run(t *testing.T, open func(engine.Options) (engine.Engine, error)) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(*testing.T, fixture.Opener)
	}{
		{"ManyFilesAtOnce", manyFilesAtOnce},
		{"Ranges", ranges},
		{"NoRanges", noRanges},
		{"SinkThatFails", sinkThatFails},
		{"DirectIsExactOrFails", directIsExactOrFails},
		{"SourceThatEndsEarly", sourceThatEndsEarly},
		{"Reserve", reserve},
		{"BadDescriptors", badDescriptors},
		{"CancelBeforeAJob", cancelBeforeAJob},
		{"CancelInsideAJob", cancelInsideAJob},
		{"CloseDrains", closeDrains},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, open) })
	}
}

func manyFilesAtOnce(t *testing.T, open fixture.Opener) {
	paced, total := 0, 0
	e := open.Start(t, func(n int) { paced += n })
	var files []*fixture.File
	for _, size := range slices.Repeat(fixture.AwkwardSizes(), 4) {
		f := fixture.Local(t, size)
		files, total = append(files, f), total+size
		e.Copy(t.Context(), f.Job)
		if held := unfinished(files); held > fixture.Depth {
			t.Errorf("%d jobs are held at depth %d", held, fixture.Depth)
		}
	}
	e.Drain()
	for _, f := range files {
		f.ExpectWhole(t)
	}
	if paced != 0 && paced != total {
		t.Errorf("Pace was told of %d bytes out of %d", paced, total)
	}
}

func unfinished(files []*fixture.File) (count int) {
	for _, f := range files {
		if len(f.Results) == 0 {
			count++
		}
	}
	return count
}

func ranges(t *testing.T, open fixture.Opener) {
	const size = 1 << 20
	parts := []engine.Range{{Offset: 3, Length: 5}, {Offset: 100_000, Length: 400_001}, {Offset: size - 9, Length: 9}}
	plain, observed := fixture.Local(t, size), fixture.Local(t, size)
	var seen bytes.Buffer
	plain.Job.Ranges, observed.Job.Ranges, observed.Job.Sink = parts, parts, &seen
	fixture.CopyAll(t.Context(), open.Start(t, nil), plain, observed)

	want, joined := make([]byte, size), []byte{}
	for _, r := range parts {
		part := plain.Content[r.Offset:][:r.Length]
		copy(want[r.Offset:], part)
		joined = append(joined, part...)
	}
	plain.Expect(t, want, len(joined))
	observed.Expect(t, want, len(joined))
	if !bytes.Equal(seen.Bytes(), joined) {
		t.Error("the sink did not get the ranges in order")
	}
}

func noRanges(t *testing.T, open fixture.Opener) {
	f := fixture.Local(t, 100)
	f.Job.Ranges = nil
	fixture.CopyAll(t.Context(), open.Start(t, nil), f)
	f.Expect(t, nil, 0)
}

type sinkFunc func() error

func (s sinkFunc) Write(data []byte) (int, error) {
	if err := s(); err != nil {
		return 0, err
	}
	return len(data), nil
}

func sinkThatFails(t *testing.T, open fixture.Opener) {
	f := fixture.Local(t, 3*fixture.Chunk)
	f.Job.Sink = sinkFunc(func() error { return io.ErrClosedPipe })
	fixture.CopyAll(t.Context(), open.Start(t, nil), f)
	if err := f.Result(t).Err; !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("error %v, want the sink's", err)
	}
}

func directIsExactOrFails(t *testing.T, open fixture.Opener) {
	e := open.Start(t, nil)
	for _, size := range fixture.AwkwardSizes() {
		f := fixture.Local(t, size)
		// Where O_DIRECT is refused, the padding of the last block can still go wrong.
		f.Job.Align = max(fsx.EnableDirect(f.Job.Src), fsx.EnableDirect(f.Job.Dst), 512)
		fixture.CopyAll(t.Context(), e, f)
		if f.Result(t).Err == nil {
			f.ExpectWhole(t)
		}
	}
}

func sourceThatEndsEarly(t *testing.T, open fixture.Opener) {
	e := open.Start(t, nil)
	for _, size := range fixture.AwkwardSizes() {
		f := fixture.Local(t, size)
		f.Job.Ranges[0].Length += 10
		fixture.CopyAll(t.Context(), e, f)
		if err := f.Result(t).Err; !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("size %d: error %v, want io.ErrUnexpectedEOF", size, err)
		}
	}
}

func reserve(t *testing.T, open fixture.Opener) {
	allowed, refused, calls := fixture.Local(t, 3*fixture.Chunk), fixture.Local(t, 3*fixture.Chunk), 0
	allowed.Job.Reserve = func() error { calls++; return nil }
	refused.Job.Reserve = func() error { return syscall.ENOSPC }
	fixture.CopyAll(t.Context(), open.Start(t, nil), allowed, refused)
	allowed.ExpectWhole(t)
	if calls != 1 {
		t.Errorf("Reserve was called %d times, want once", calls)
	}
	if r := refused.Result(t); r.Bytes != 0 || !errors.Is(r.Err, syscall.ENOSPC) {
		t.Errorf("result %+v, want no bytes and the error from Reserve", r)
	}
}

func badDescriptors(t *testing.T, open fixture.Opener) {
	unreadable, unwritable, good := fixture.Local(t, 100), fixture.Local(t, 100), fixture.Local(t, 100)
	unreadable.Job.Src, unwritable.Job.Dst = -1, -1
	fixture.CopyAll(t.Context(), open.Start(t, nil), unreadable, unwritable, good)
	unreadable.ExpectFailure(t, "read", syscall.EBADF)
	unwritable.ExpectFailure(t, "write", syscall.EBADF)
	good.ExpectWhole(t)
}

func cancelBeforeAJob(t *testing.T, open fixture.Opener) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f := fixture.Local(t, 100)
	fixture.CopyAll(ctx, open.Start(t, nil), f)
	if r := f.Result(t); !errors.Is(r.Err, context.Canceled) || r.Bytes != 0 {
		t.Errorf("result %+v, want no bytes and the context's error", r)
	}
}

func cancelInsideAJob(t *testing.T, open fixture.Opener) {
	const size = 64 << 20 // a hole, and several times the largest chunk
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := fixture.Local(t, 0)
	if err := syscall.Ftruncate(f.Job.Src, size); err != nil {
		t.Fatal(err)
	}
	f.Job.Ranges[0].Length = size
	f.Job.Sink = sinkFunc(func() error { cancel(); return nil })
	fixture.CopyAll(ctx, open.Start(t, func(int) { cancel() }), f)
	if r := f.Result(t); !errors.Is(r.Err, context.Canceled) || r.Bytes == size {
		t.Errorf("result %+v, want the context's error before the end of the file", r)
	}
}

func closeDrains(t *testing.T, open fixture.Opener) {
	f := fixture.Local(t, 3*fixture.Chunk)
	e, err := open(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	e.Copy(t.Context(), f.Job)
	if err := e.Close(); err != nil {
		t.Error(err)
	}
	f.ExpectWhole(t)
}
