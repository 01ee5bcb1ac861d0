package enginetest_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"ringsync/engine"
	"ringsync/engine/enginetest"
)

// simple is as little as an engine can be.
type simple struct{ buf [64 << 10]byte }

func (e *simple) Drain()       {}
func (e *simple) Close() error { return nil }

func (e *simple) Copy(ctx context.Context, job engine.Job) {
	result := engine.Result{Engine: "simple"}
	if job.Reserve != nil {
		result.Err = job.Reserve()
	}
	for _, r := range job.Ranges {
		for done := 0; int64(done) < r.Length && result.Err == nil; {
			var n int
			n, result.Err = e.step(ctx, job, r.Offset+int64(done), r.Length-int64(done))
			done, result.Bytes = done+n, result.Bytes+int64(n)
		}
	}
	job.Done(result)
}

func (e *simple) step(ctx context.Context, job engine.Job, offset, left int64) (int, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	n, err := syscall.Pread(job.Src, e.buf[:min(left, int64(len(e.buf)))], offset)
	if err != nil {
		return 0, os.NewSyscallError("read", err)
	} else if n == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	if n, err = syscall.Pwrite(job.Dst, e.buf[:n], offset); err != nil {
		return 0, os.NewSyscallError("write", err)
	}
	if job.Sink != nil {
		_, err = job.Sink.Write(e.buf[:n])
	}
	return n, err
}

// This test is all that it takes to check an engine.
func TestSimple(t *testing.T) {
	enginetest.Run(t, func(engine.Options) (engine.Engine, error) { return &simple{}, nil })
}

// The engine that TestSimple checks, at work on a source that is too short.
func Example() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		panic(err)
	}
	defer null.Close()

	var e engine.Engine = &simple{}
	e.Copy(context.Background(), engine.Job{
		Src: int(null.Fd()), Dst: int(null.Fd()), Ranges: []engine.Range{{Length: 5}},
		Done: func(r engine.Result) { fmt.Println(r.Engine, r.Bytes, r.Err) },
	})
	// Output: simple 0 unexpected EOF
}
