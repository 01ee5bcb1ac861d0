package watch

import (
	"context"
	"os"
	"slices"

	"ringsync/internal/core/job"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Source is a tree that has a Lookout, on this machine or another.
type Source interface {
	// Sync makes one run over what has changed. It refuses two trees that are not those of the first.
	Sync(ctx context.Context, req request.Request, env job.Env, round Round) (job.Result, Sight, error)
	// Await is as a Lookout's.
	Await(ctx context.Context) Changes
	Close()
}

// Round is what a Lookout needs to know of one.
type Round struct {
	Changes Changes
	IsFirst bool
}

// KeepAway adds what Lookout.Begin has returned to the entries that stay as they are.
func KeepAway(write *request.Writing, away []string) {
	for _, path := range away {
		write.Keep = append(slices.Clip(write.Keep), request.Path(path))
	}
}

type localSource struct {
	*Lookout
	push job.Runner
	dest operand.Identity // if it is on this machine, once a round has opened it
}

// Local returns a Source on this machine. push makes each run if the destination is on another, and is otherwise nil.
func Local(req *request.Request, env *job.Env, push job.Runner) Source {
	return &localSource{Lookout: NewLookout(string(req.Source().Path), env.Select, Memory{}), push: push}
}

func (s *localSource) Sync(ctx context.Context, req request.Request, env job.Env, round Round) (result job.Result, _ Sight, _ error) {
	away, err := s.Begin(round.Changes, &env)
	if KeepAway(&req.Write, away); !round.IsFirst {
		env.MayDelete = s.MayDelete
	}
	switch {
	case err != nil:
	case s.push != nil:
		result, err = s.push(ctx, req, env)
	default:
		result, err = s.syncHere(ctx, req, env)
	}
	return result, s.End(err == nil && result.Summary.Failed == 0), err
}

func (s *localSource) syncHere(ctx context.Context, req request.Request, env job.Env) (job.Result, error) {
	if err := job.SetOperands(&req, &env); err != nil {
		return job.Result{}, err
	}
	if s.dest != (operand.Identity{}) && operand.Identify(fsx.Path(env.Pair.DstDir)) != s.dest {
		return job.Result{}, problem.At(problem.DestReplaced, env.Pair.DstDir)
	}
	NoteDest(&env, func(root *os.File) { s.dest = operand.Identify(fsx.FD(int(root.Fd()))) })
	return job.Run(ctx, req, env)
}

// NoteDest has the run that locks a destination on this machine show note which directory that is.
func NoteDest(env *job.Env, note func(root *os.File)) {
	if keep := env.KeepRoot; keep != nil {
		env.KeepRoot = func(root *os.File) {
			note(root)
			keep(root)
		}
	}
}
