package rsync

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
)

// runner makes a run, on this machine or over a connection.
type runner func(context.Context, request.Request, run.Hooks) (run.Result, error)

// inTime stops a run at --stop-at, and at --timeout.
func (r *reaching) inTime(do runner) runner {
	watchIdle := r.timeout > 0
	if r.stopAt.IsZero() && !watchIdle {
		return do
	}
	return func(outer context.Context, req request.Request, env run.Hooks) (run.Result, error) {
		ctx, cancel := context.WithCancelCause(outer)
		defer cancel(nil)
		if !r.stopAt.IsZero() {
			timer := time.AfterFunc(time.Until(r.stopAt), func() { cancel(refuse(exitTimeout, "stopping at requested limit")) })
			defer timer.Stop()
		}
		stuck := make(chan struct{})
		if watchIdle {
			go r.stopWhenIdle(ctx, cancel, watchActivity(&env), stuck)
		}

		var result run.Result
		ended := make(chan error, 1)
		go func() {
			var err error
			result, err = do(ctx, req, env)
			ended <- err
		}()
		select {
		case err := <-ended:
			if errors.Is(err, context.Canceled) && outer.Err() == nil {
				err = context.Cause(ctx)
			}
			return result, err
		case <-stuck:
			return run.Result{}, context.Cause(ctx)
		}
	}
}

// stopWhenIdle closes stuck if the run does not even clean up, since a call to a dead disk never returns.
func (r *reaching) stopWhenIdle(ctx context.Context, cancel context.CancelCauseFunc, wasActive func() bool, stuck chan<- struct{}) {
	const looks, cleaningUp = 4, 2 * time.Second
	for idle := 0; idle < looks; idle++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(r.timeout / looks):
		}
		if wasActive() {
			idle = -1
		}
	}
	cancel(refuse(exitTimeout, fmt.Sprintf("io timeout after %d seconds -- exiting", r.timeout/time.Second)))
	time.Sleep(cleaningUp)
	close(stuck)
}

// watchActivity returns a function that reports whether the run has done anything since its last call.
func watchActivity(env *run.Hooks) func() bool {
	var steps atomic.Int64
	env.Entered = func() { steps.Add(1) }
	env.AlsoFound(func(*meta.Stat) { steps.Add(1) })
	if env.Meter == nil {
		env.Meter = &event.Meter{}
	}
	meter := env.Meter
	last, read := meter.Read(), fsx.BytesRead()
	return func() bool {
		const ownReading = 4 << 10 // of the count itself
		now, readNow := meter.Read(), fsx.BytesRead()
		active := steps.Swap(0) > 0 || now != last || readNow-read > ownReading || now.In[event.Flushing] || now.In[event.Deleting]
		last, read = now, readNow
		return active
	}
}
