package event

import (
	"context"
	"time"
)

// Every repeats do, such as showing a meter, until ctx ends or stop is called. stop waits for it.
func Every(ctx context.Context, interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				do()
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
