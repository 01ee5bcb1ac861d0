package dirsync_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"

	"ringsync/dirsync"
	"ringsync/engine"
)

// loop is a whole engine. It reads a piece, writes it, and goes on to the next.
type loop struct{ buf [64 << 10]byte }

func newLoop(engine.Options) (engine.Engine, error) { return &loop{}, nil }

func (e *loop) Drain()       {} // Copy leaves no job unfinished
func (e *loop) Close() error { return nil }

func (e *loop) Copy(ctx context.Context, job engine.Job) {
	result := engine.Result{Engine: "loop"}
	if job.Reserve != nil {
		result.Err = job.Reserve()
	}
	for _, r := range job.Ranges {
		for at, end := r.Offset, r.Offset+r.Length; at < end && result.Err == nil; {
			var n int
			n, result.Err = move(ctx, job, e.buf[:min(end-at, int64(len(e.buf)))], at)
			at, result.Bytes = at+int64(n), result.Bytes+int64(n)
		}
	}
	job.Done(result)
}

func move(ctx context.Context, job engine.Job, buf []byte, at int64) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	n, err := syscall.Pread(job.Src, buf, at)
	if err != nil {
		return 0, os.NewSyscallError("read", err)
	} else if n == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	if n, err = syscall.Pwrite(job.Dst, buf[:n], at); err != nil {
		return 0, os.NewSyscallError("write", err)
	}
	if job.Sink != nil {
		_, err = job.Sink.Write(buf[:n])
	}
	return n, err
}

// An engine of your own. To check it, call enginetest.Run(t, newLoop) in a test.
func Example_ownEngine() {
	src, dst, remove := newTrees()
	defer remove()

	summary, err := dirsync.Run(context.Background(), src, dst, dirsync.Options{NewEngine: newLoop, Verify: true})
	fmt.Println(summary.Bytes, "bytes by", summary.Engine, "with error", err)
	// Output: 15 bytes by loop with error <nil>
}
