package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/remote"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// persist has an operation done through the connection. Once a login has worked, it logs in
// again after each loss, until too many tries in a row have gained nothing.
func (r *route) persist(ctx context.Context, req request.Request, env op.Env) (op.Result, error) {
	// A watch never gives up, and has rules of its own for that.
	mayRepeat := slices.Contains([]request.Op{request.Sync, request.Diff, request.Verify, request.Move, request.Snapshot}, r.req.Op) || !r.req.Op.HasDest()
	if !mayRepeat || r.req.Login.Retries == 0 {
		ended := r.client.Run(ctx, req, env)
		return ended.Result, ended.Err
	}
	req.Retry.Run = rand.Uint64() | 1
	whole := newWholeRun(&req, env)
	var lost *remote.LostError // the last loss
	for fruitless := 0; ; fruitless++ {
		ended := r.client.Run(ctx, whole.nextTry(req), whole.env)
		if whole.hasGained() {
			fruitless = 0
		}
		err, wasLost := ended.Err, lost != nil
		if loss, isLoss := errors.AsType[*remote.LostError](err); isLoss {
			lost = loss
		}
		switch {
		case lost == nil || ctx.Err() != nil:
		case !mayPass(err):
			err = afterLoss(lost, err)
		case fruitless >= r.req.Login.Retries:
			err = fmt.Errorf("%w; gave up after %s that gained nothing", afterLoss(lost, err), countTries(fruitless))
		default:
			if r.hangUp(); !wasLost {
				env.Sink.Warn(&problem.Problem{Sentence: text.Error(lost) + "; logging in again"})
			}
			leave := env.Sink.Meter.Enter(event.Reconnecting)
			select {
			case <-time.After(pauseAfter(fruitless, err)):
				leave()
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return whole.end(ended.Result), err
	}
}

// mayPass reports trouble that a later try could outlast. The server of a lost link may still have the lock.
func mayPass(err error) bool {
	if _, isLoss := errors.AsType[*remote.LostError](err); isLoss {
		return !errors.Is(err, wire.ErrMalformed)
	}
	return failedLogin(err) && !errors.Is(err, ssh.ErrRefused) || errors.Is(err, problem.Locked)
}

func failedLogin(err error) bool {
	return errors.Is(err, ssh.ErrNoLogin) || errors.Is(err, ssh.ErrNoAnswer)
}

// afterLoss makes a later login's failure part of the loss, since the counts went with that.
func afterLoss(lost *remote.LostError, err error) error {
	if _, notDialed := errors.AsType[remote.DialError](err); notDialed {
		return fmt.Errorf("%w; then %w", lost, err)
	}
	return err
}

// pauseAfter is longer after a failed login, since a network takes time to return and a server may ban those who fail often.
func pauseAfter(fruitless int, err error) time.Duration {
	const mostDoublings, longest = 8, 30 * time.Second
	first := 50 * time.Millisecond
	if failedLogin(err) {
		first = time.Second
	}
	return min(first<<min(fruitless, mostDoublings), longest)
}

func countTries(n int) string {
	if n == 1 {
		return "1 more try"
	}
	return fmt.Sprintf("%d more tries", n)
}

// progress is the furthest that any try has come, by each measure. None can grow for ever:
// awaited is what another destination has fetched for this one, and that run gives up by its own measures.
type progress struct{ gained, dealtWith, matched, awaited int64 }

func (p *progress) raise(gained int64, reading event.Reading, matched int, awaited int64) (rose bool) {
	before := *p
	*p = progress{max(p.gained, gained), max(p.dealtWith, reading.Files+reading.Bytes), int64(matched), max(p.awaited, awaited)}
	return *p != before
}
