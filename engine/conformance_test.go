package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ringsync/engine"
	"ringsync/internal/faultfs"
	"ringsync/internal/fsx"
	"ringsync/internal/testenv"
)

const chunk = 16 << 10

// forEachEngine runs a test against every registered engine, and the variants
// that options make of them. The small chunk and depth make modest files fill
// a ring many times over.
func forEachEngine(t *testing.T, test func(t *testing.T, open func(pace func(int)) engine.Engine)) {
	variants := map[string]engine.Options{
		"uring/plain":  {Without: engine.RegisteredBuffers | engine.TaskRun | engine.WorkerCap},
		"uring/files":  {With: engine.FixedFiles},
		"uring/sqpoll": {With: engine.SQPoll},
		"rw/readahead": {Readahead: true},
	}
	for _, name := range engine.Names() {
		variants[name] = engine.Options{}
	}
	for variant, opts := range variants {
		t.Run(variant, func(t *testing.T) {
			name, _, _ := strings.Cut(variant, "/")
			opts.Chunk, opts.Depth, opts.NoReflink = chunk, 8, true
			if _, err := engine.Check(name, opts); err != nil {
				testenv.Skip(t, err.Error())
			}
			test(t, func(pace func(int)) engine.Engine {
				opts.Pace = pace
				e, err := engine.Open(name, opts)
				testenv.Check(t, err)
				t.Cleanup(func() { testenv.Check(t, e.Close()) })
				return e
			})
		})
	}
}

// file is a job with real files at both ends, and what became of it.
type file struct {
	engine.Job
	content []byte
	dstPath string
	results []engine.Result
}

func newFile(t *testing.T, srcDir, dstDir string, size int) *file {
	t.Helper()
	f := &file{content: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(f.content)
	src, err := os.CreateTemp(srcDir, "src")
	testenv.Check(t, err)
	dst, err := os.CreateTemp(dstDir, "dst")
	testenv.Check(t, err)
	t.Cleanup(func() { _, _ = src.Close(), dst.Close() })
	_, err = src.Write(f.content)
	testenv.Check(t, err)

	f.dstPath = dst.Name()
	f.Job = engine.Job{Src: int(src.Fd()), Dst: int(dst.Fd()), Ranges: []engine.Range{{Length: int64(size)}}}
	f.Done = func(r engine.Result) { f.results = append(f.results, r) }
	return f
}

func localFile(t *testing.T, size int) *file {
	dir := t.TempDir()
	return newFile(t, dir, dir, size)
}

func (f *file) result(t *testing.T) engine.Result {
	t.Helper()
	if len(f.results) != 1 {
		t.Fatalf("Done was called %d times", len(f.results))
	}
	return f.results[0]
}

func (f *file) expect(t *testing.T, want []byte, moved int) {
	t.Helper()
	if r := f.result(t); r.Err != nil || r.Bytes != int64(moved) || !slices.Contains(engine.Names()[1:], r.Engine) {
		t.Fatalf("result %+v, want %d bytes by a real engine", r, moved)
	}
	if got, err := os.ReadFile(f.dstPath); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the copy has %d bytes (%v) and differs from the %d expected", len(got), err, len(want))
	}
}

func (f *file) expectWhole(t *testing.T) { t.Helper(); f.expect(t, f.content, len(f.content)) }

func (f *file) expectFailure(t *testing.T, call string, errno syscall.Errno) {
	t.Helper()
	var failure *os.SyscallError
	if err := f.result(t).Err; !errors.As(err, &failure) || failure.Syscall != call || !errors.Is(err, errno) {
		t.Fatalf("error %v, want %s: %v", err, call, errno)
	}
}

func copyAll(ctx context.Context, e engine.Engine, files ...*file) {
	for _, f := range files {
		e.Copy(ctx, f.Job)
	}
	e.Drain()
}

func awkwardSizes() []int {
	return []int{0, 1, 511, 4095, 4096, 4097, chunk - 1, chunk, chunk + 1, 1<<20 + 1}
}

func TestManyFilesAtOnce(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		paced, total := 0, 0
		e := open(func(n int) { paced += n })
		var files []*file
		for _, size := range slices.Repeat(awkwardSizes(), 4) {
			files, total = append(files, localFile(t, size)), total+size
		}
		for i, f := range files {
			e.Copy(t.Context(), f.Job)
			if held := len(slices.DeleteFunc(slices.Clone(files[:i+1]), func(f *file) bool { return f.results != nil })); held > 8 {
				t.Fatalf("%d jobs are held at depth 8", held)
			}
		}
		e.Drain()
		for _, f := range files {
			f.expectWhole(t)
		}
		if paced != total {
			t.Errorf("paced %d of %d bytes", paced, total)
		}
	})
}

func TestRangesAndSink(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		for _, withSink := range []bool{false, true} {
			f := localFile(t, 1<<20)
			f.Ranges = []engine.Range{{Offset: 3, Length: 5}, {Offset: 100_000, Length: 400_001}, {Offset: 1<<20 - 9, Length: 9}}
			var seen bytes.Buffer
			if withSink {
				f.Sink = &seen
			}
			copyAll(t.Context(), open(nil), f)

			want, joined := make([]byte, 1<<20), []byte{}
			for _, r := range f.Ranges {
				part := f.content[r.Offset:][:r.Length]
				copy(want[r.Offset:], part)
				joined = append(joined, part...)
			}
			f.expect(t, want, len(joined))
			if withSink && !bytes.Equal(seen.Bytes(), joined) {
				t.Error("the sink did not get the ranges in order")
			}
		}
	})
}

func TestDirectTailsAreExact(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		e := open(nil)
		for _, size := range awkwardSizes() {
			f := localFile(t, size)
			if f.Align = max(fsx.SetDirect(f.Src), fsx.SetDirect(f.Dst)); f.Align == 0 {
				testenv.Skip(t, "needs O_DIRECT in the temporary directory")
			}
			copyAll(t.Context(), e, f)
			f.expectWhole(t)
		}
	})
}

func TestSourceThatEndsEarly(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		e := open(nil)
		for _, size := range awkwardSizes() {
			f := localFile(t, size)
			f.Ranges[0].Length += 10
			copyAll(t.Context(), e, f)
			if err := f.result(t).Err; !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("size %d: error %v, want an unexpected end", size, err)
			}
		}
	})
}

func TestShortTransfersAreResumed(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		fuse := faultfs.Mount(t)
		e := open(nil)
		files := []*file{newFile(t, fuse.Dir, t.TempDir(), 70_001), newFile(t, t.TempDir(), fuse.Dir, 70_002), newFile(t, fuse.Dir, fuse.Dir, 3)}
		var seen bytes.Buffer
		files[0].Sink = &seen
		fuse.Set(func(faultfs.Op) faultfs.Fault { return faultfs.Fault{Short: true} })
		copyAll(t.Context(), e, files...)
		fuse.Set(nil)
		for _, f := range files {
			f.expectWhole(t)
		}
		if !bytes.Equal(seen.Bytes(), files[0].content) {
			t.Error("the sink got other bytes than the copy")
		}
	})
}

func TestFailureNamesTheRealCauseAndSparesOtherJobs(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		fuse := faultfs.Mount(t)
		e := open(nil)
		for call, errno := range map[string]syscall.Errno{"read": syscall.EIO, "write": syscall.ENOSPC} {
			bad, good := newFile(t, fuse.Dir, fuse.Dir, 20*chunk), localFile(t, 20*chunk)
			fuse.Set(func(op faultfs.Op) (fault faultfs.Fault) {
				if op.Name == call && op.Offset >= 3*chunk {
					fault.Errno = errno
				}
				return fault
			})
			copyAll(t.Context(), e, bad, good)
			fuse.Set(nil)
			bad.expectFailure(t, call, errno)
			good.expectWhole(t)
		}
	})
}

// A pipe gives what it has, which makes a real short read in the ring.
func TestRingResumesAShortRead(t *testing.T) {
	testenv.NeedRing(t)
	e, err := engine.Open("uring", engine.Options{})
	testenv.Check(t, err)
	defer e.Close()
	var pipe [2]int
	testenv.Check(t, syscall.Pipe2(pipe[:], syscall.O_CLOEXEC))
	defer fsx.Close(pipe[0])
	f := localFile(t, 3000)
	f.Src = pipe[0]
	go func() {
		defer fsx.Close(pipe[1])
		for part := range slices.Chunk(f.content, 1000) {
			_, _ = syscall.Write(pipe[1], part)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	copyAll(t.Context(), e, f)
	f.expectWhole(t)
}

func TestReserveComesOnceAndCanRefuse(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		allowed, refused, calls := localFile(t, 3*chunk), localFile(t, 3*chunk), 0
		allowed.Reserve = func() error { calls++; return nil }
		refused.Reserve = func() error { return syscall.ENOSPC }
		copyAll(t.Context(), open(nil), allowed, refused)
		allowed.expectWhole(t)
		if r := refused.result(t); calls != 1 || r.Bytes != 0 || !errors.Is(r.Err, syscall.ENOSPC) {
			t.Errorf("%d calls, and result %+v", calls, r)
		}
	})
}

func TestBadDescriptors(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		unreadable, unwritable := localFile(t, 100), localFile(t, 100)
		unreadable.Src, unwritable.Dst = -1, -1
		copyAll(t.Context(), open(nil), unreadable, unwritable)
		unreadable.expectFailure(t, "read", syscall.EBADF)
		unwritable.expectFailure(t, "write", syscall.EBADF)
	})
}

func TestCancelStopsInsideAFile(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open func(func(int)) engine.Engine) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f := localFile(t, 100*chunk)
		copyAll(ctx, open(func(int) { cancel() }), f)
		if r := f.result(t); !errors.Is(r.Err, context.Canceled) || r.Bytes > chunk {
			t.Errorf("result %+v, want cancellation after one chunk", r)
		}
	})
}

func TestOptionsPastTheirLimits(t *testing.T) {
	for _, opts := range []engine.Options{{Depth: -1}, {Depth: 4097}, {Chunk: 1000}, {Chunk: 32 << 20}} {
		if _, err := engine.Open("rw", opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(filepath.Join(dir, "src"), []byte("hello"), 0o600)
	src, _ := os.Open(filepath.Join(dir, "src"))
	defer src.Close()
	dst, _ := os.Create(filepath.Join(dir, "dst"))
	defer dst.Close()

	e, err := engine.Open("auto", engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	e.Copy(context.Background(), engine.Job{
		Src: int(src.Fd()), Dst: int(dst.Fd()), Ranges: []engine.Range{{Length: 5}},
		Done: func(r engine.Result) { fmt.Println(r.Bytes, r.Err) },
	})
	e.Drain()
	// Output: 5 <nil>
}
