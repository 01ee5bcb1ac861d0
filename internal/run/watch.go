package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote/catchup"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// watch is given the request as the user made it, which is what a sync will compare its own with.
func (r *route) watch(ctx context.Context, asked request.Request, round func(Result)) (result Result, err error) {
	var listener *catchup.Listener
	var unheard error
	if asked.Write.Locking == request.Exclusive { // or a sync can simply run beside it
		listener, unheard = catchup.Listen(asked)
	}
	defer listener.Close()
	opts := watch.Options{Request: r.req, Env: r.env.Env, Callers: listener.Callers()}
	opts.Round = func(synced job.Result, took time.Duration) {
		if unheard != nil && !result.Began { // only now, since the likely cause is another watch, whose lock refuses this one
			r.env.Sink.Warn(&problem.Problem{Sentence: fmt.Sprintf("no sync can have this watch catch up: its socket: %v", unheard)})
		}
		ended := Result{Result: op.Result{Result: synced}}
		r.describe(&ended, took, nil)
		result.Began = true
		round(ended)
	}
	if r.req.Source().IsFar() {
		opts.Source = r.client.Watched(r.farSync())
	} else {
		opts.Source = watch.Local(&r.req, &r.env.Env, r.farSync())
	}
	if r.client != nil {
		lost := make(chan struct{}, 1)
		opts.Source, opts.Lost, r.client.Stay = overLink{opts.Source}, lost, true
		r.client.Home = func(home string) { listener.NoteHome(asked.Dest().IsFar(), home) }
		if from := r.client.Source; from != nil {
			from.Home = func(home string) { listener.NoteHome(false, home) }
		}
		r.client.Ended = func() {
			select {
			case lost <- struct{}{}:
			default:
			}
		}
	}
	defer opts.Source.Close()
	start := time.Now()
	err = watch.Run(ctx, opts)
	return r.end(result, start, err)
}

// overLink makes any trouble that a later login could outlast a watch.Unreachable.
type overLink struct{ watch.Source }

func (s overLink) Sync(ctx context.Context, req request.Request, env job.Env, round watch.Round) (job.Result, watch.Sight, error) {
	result, sight, err := s.Source.Sync(ctx, req, env, round)
	noLogin := failedLogin(err)
	// After a lost link, the server that was left behind may still hold the lock.
	if err != nil && (result.Began && !errors.Is(err, wire.ErrMalformed) || noLogin || errors.Is(err, problem.Locked)) {
		return job.Result{}, sight, &watch.Unreachable{Err: err, Began: result.Began, NoLogin: noLogin}
	}
	return result, sight, err
}

// syncBesideWatch leaves the work to a running watch of the same trees, if there is one.
func (r *route) syncBesideWatch(ctx context.Context, asked request.Request, hooks *Hooks) (Result, error) {
	result, err := r.callWatch(ctx, asked, hooks)
	if !errors.Is(err, catchup.ErrNoWatch) {
		return result, err
	}
	if result, err = r.run(ctx); !result.Began && errors.Is(err, problem.Locked) { // a watch may have begun meanwhile
		if result, err := r.callWatch(ctx, asked, hooks); !errors.Is(err, catchup.ErrNoWatch) {
			return result, err
		}
	}
	return result, err
}

func (r *route) callWatch(ctx context.Context, asked request.Request, hooks *Hooks) (result Result, err error) {
	running := catchup.Find(asked)
	if running == nil {
		return result, catchup.ErrNoWatch
	}
	defer running.Close()
	switch {
	case asked.Write.DryRun: // it shows what the watch has yet to do, and starts no round
		r.req.Write.Locking = request.NoLock
		return result, catchup.ErrNoWatch
	case hooks.Trace != nil || hooks.OpenEngine != nil:
		return result, fmt.Errorf("%v would do the copying, so there is nothing here to trace; end it first", running)
	case hooks.Waiting != nil:
		hooks.Waiting(running.String())
	}
	start := time.Now()
	result.Result.Result, err = running.CatchUp(ctx, hooks.Sink)
	if result.Took, result.Uncounted = time.Since(start), err != nil; r.client != nil {
		result.Engine = "ssh"
	}
	return result, err
}
