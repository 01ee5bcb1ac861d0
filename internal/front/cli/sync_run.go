package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/front/wording"
	"ringsync/internal/remote/ssh"
)

// only returns the flags for choosing entries and for reaching another machine, and the named others.
func (f *syncFlags) only(names ...string) []cli.Flag {
	for _, flag := range append(f.selection.flags(), remoteFlags()...) {
		names = append(names, flag.Names()[0])
	}
	return slices.DeleteFunc(f.flags(), func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

// once makes the run, here or over a connection, and ends its progress line. With an
// error, the result has an engine only if the work had begun.
func (r *syncRun) once(ctx context.Context) (job.Result, error) {
	defer r.stopProgress()
	if r.far != nil {
		return r.far.once(ctx, r.spec, r.env)
	}
	if err := job.SetOperands(&r.spec, &r.env, r.ends.source, r.ends.dest); err != nil {
		return job.Result{}, wording.Error(err)
	}
	result, err := job.Run(ctx, r.spec, r.env)
	return result, wording.Error(err)
}

// once makes one run, and closes the connection.
func (f *farSync) once(ctx context.Context, spec job.Spec, env job.Env) (job.Result, error) {
	defer f.client.Close()
	ended := f.run(ctx, spec, env)
	result := job.Result{Summary: ended.Synced}
	if ended.Began || errors.Is(ended.Err, ssh.ErrNoAnswer) {
		result.Engine = job.FarEngine
	}
	return result, wording.Error(ended.Err)
}
