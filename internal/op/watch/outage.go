package watch

import (
	"context"
	"errors"
	"time"

	"ringsync/internal/model/text"
)

// Unreachable is a run that failed for a reason in the connection, which may pass.
type Unreachable struct {
	Err error
	// Began says that the login had worked, and NoLogin that it has failed.
	Began, NoLogin bool
}

func (u *Unreachable) Error() string { return u.Err.Error() }
func (u *Unreachable) Unwrap() error { return u.Err }

// outage is the time in which the far machine cannot be reached.
type outage struct {
	pause   time.Duration // before the next try; 0 while all is well
	reached bool          // ever
}

// end reports whether there was one.
func (o *outage) end() bool {
	defer func() { o.pause, o.reached = 0, true }()
	return o.pause > 0
}

// outlasts waits for the next try, and reports whether there is to be one. A
// first login that fails is more likely a mistake, and ends the watch.
func (w *watcher) outlasts(ctx context.Context, err error) bool {
	const first, afterFailedLogin, longest = 250 * time.Millisecond, 2 * time.Second, 30 * time.Second
	o := &w.outage
	trouble, mayPass := errors.AsType[*Unreachable](err)
	if o.reached = o.reached || mayPass && trouble.Began; !mayPass || !o.reached || ctx.Err() != nil {
		return false
	}
	w.callers.afterFailedTry(trouble)
	if o.pause == 0 {
		w.warn(text.Error(err) + "; trying again until it is back")
	}
	o.pause = min(max(2*o.pause, first), longest)
	if trouble.NoLogin { // a server may ban those who fail often
		o.pause = max(o.pause, afterFailedLogin)
	}
	w.sleep(ctx, time.Now().Add(o.pause), nil, func(ctx context.Context) { <-ctx.Done() })
	return ctx.Err() == nil
}
