package wire

import (
	"context"
	"io"

	"golang.org/x/time/rate"
)

// Limit is a rate that writers share. A nil one limits nothing.
type Limit struct{ limiter *rate.Limiter }

// NewLimit returns nil for 0.
func NewLimit(bytesPerSecond int64) *Limit {
	if bytesPerSecond <= 0 {
		return nil
	}
	const writesPerSecond = 50
	return &Limit{rate.NewLimiter(rate.Limit(bytesPerSecond), int(max(bytesPerSecond/writesPerSecond, 1)))}
}

// Write writes a little at a time, so that the far end never takes a slow link for a stalled one.
func (l *Limit) Write(ctx context.Context, w io.Writer, data []byte) (done int, err error) {
	if l == nil {
		return w.Write(data)
	}
	for done < len(data) && err == nil {
		n := min(len(data)-done, l.limiter.Burst())
		if err = l.limiter.WaitN(ctx, n); err == nil {
			n, err = w.Write(data[done : done+n])
			done += n
		}
	}
	return done, err
}
