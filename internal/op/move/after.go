package move

import (
	"context"
	"errors"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/request"
)

var errNotDurable = errors.New("the copy may not be on the disk, so its files stay in the source")

// RunAndRemove is job.Run for a sync of any policy, which it flushes. It then removes from
// the sources each entry but a directory whose copy is right. What has to stay is a failure.
func RunAndRemove(ctx context.Context, req request.Request, env job.Env) (job.Result, error) {
	if req.Write.DryRun {
		return job.Run(ctx, req, env)
	}
	m := &mover{req: req, env: env, pair: env.Pair}
	defer m.close()
	if env.Far == nil {
		m.source = SourceOfTrees(&req, env.Select.Roots(env.Pair.SrcDir))
	}
	req.Write.FlushKept, env.KeepRoot = true, m.keepDest
	env.Sink.Arrived = func(a event.Arrival) {
		if !a.Stat.IsDir() {
			m.arrived = append(m.arrived, newArrival(&a))
		}
	}
	result, err := job.Run(ctx, req, env)
	switch {
	case err != nil, result.Summary.Stopped:
		return result, err
	case !result.Summary.Durable:
		m.fail(errNotDurable)
	default:
		m.removeArrived(ctx)
	}
	result.Summary.Failed += m.summary.Failed
	return result, ctx.Err()
}
