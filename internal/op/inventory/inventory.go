// Package inventory makes the manifest of a tree that exists already. It writes nothing else.
package inventory

import (
	"context"
	"sync"
	"sync/atomic"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// run is what the workers share.
type run struct {
	req     *request.Request
	env     *job.Env // its Pair has only a source, and its Select is narrowed to that
	output  string   // the file in which the manifest is saved, if any
	self    fsx.ID   // the file that gets the lines, which is not listed
	log     *event.Log
	earlier manifest.Earlier
	lines   manifest.Sorted
	// Lines without a tag may have been made with either of two hashes. These are what the files have shown.
	hasOwnHash atomic.Bool
	otherHash  atomic.Pointer[digest.Algorithm]
}

// descriptorsPerJob is a directory, a file, and two to open those with.
const descriptorsPerJob = 4

// Take hashes the selected regular files. Those that fail are reported and counted,
// and then no manifest is saved. The error is the context's, or a refusal.
// self is the file to which the caller will write the lines, if any.
func Take(ctx context.Context, req *request.Request, env *job.Env, self fsx.ID) (*manifest.Sorted, event.Summary, error) {
	r := &run{req: req, env: env, output: string(req.Write.Manifest), self: self, log: event.NewLog(ctx, env.Sink)}
	err := r.take(ctx)
	return &r.lines, r.log.Close(), err
}

func (r *run) take(ctx context.Context) error {
	if r.output == "" {
		return r.hashAll(ctx)
	}
	defer r.earlier.Close()
	at, err := r.openOutput()
	if err != nil {
		return err
	}
	defer fsx.Close(at.FD)
	if err := r.hashAll(ctx); err != nil {
		return err
	}
	r.save(at)
	return nil
}

func (r *run) hashAll(ctx context.Context) error {
	walker, err := walk.New[meta.Audience](r.env.Pair.SrcDir, r.env.Select)
	if err != nil {
		return err
	}
	defer walker.Close()
	var workers sync.WaitGroup
	for range fsx.FitJobs(r.req.Copy.Jobs, descriptorsPerJob) {
		workers.Go(func() {
			w := newWorker(ctx, r)
			defer w.reader.Close()
			walker.Run(ctx, w)
		})
	}
	workers.Wait()
	if s := r.summary(); s.Files+s.Failed == 0 && ctx.Err() == nil {
		r.log.Warn(problem.At(problem.SourceEmpty, r.env.Pair.SrcDir))
	}
	return ctx.Err()
}

func (r *run) summary() (now event.Summary) {
	r.log.Count(func(s *event.Summary) { now = *s })
	return now
}

func (r *run) fail(op, path string, err error) {
	r.log.Fail(problem.Entry(op, r.env.Pair.Src(path), err))
}
