package cli

import (
	"context"
	"io"
	"time"
)

// A pipe can block for ever, and a signal must still end the run. The call
// that is given up on keeps its buffer, so the stream is of no use afterwards.

const lastWordsWait = 200 * time.Millisecond

type interruptibleReader struct {
	ctx context.Context
	io.Reader
}

func (r interruptibleReader) Read(buf []byte) (int, error) {
	return untilInterrupted(r.ctx, func() (int, error) { return r.Reader.Read(buf) })
}

type interruptibleWriter struct {
	ctx context.Context
	io.Writer
}

func (w interruptibleWriter) Write(buf []byte) (int, error) {
	return untilInterrupted(w.ctx, func() (int, error) { return w.Writer.Write(buf) })
}

func untilInterrupted(ctx context.Context, call func() (int, error)) (int, error) {
	var n int
	var err error
	done := make(chan struct{})
	go func() { n, err = call(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(lastWordsWait):
			return 0, ctx.Err()
		}
	}
	return n, err
}
