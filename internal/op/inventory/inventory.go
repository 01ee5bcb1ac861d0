// Package inventory makes the manifest of a tree that exists already. It writes nothing else.
package inventory

import (
	"context"
	"sync"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Options describe one run.
type Options struct {
	// Tree has only its source set, and Select is narrowed to that.
	Tree   operand.Pair
	Select walk.Options
	Hash   digest.Algorithm
	// HashIsChosen lets an earlier manifest change its hash.
	HashIsChosen bool
	Direct       bool
	Jobs         int

	// Output, if set, is the file in which the manifest is saved.
	Output string
	// Self is the file to which the caller will write the lines, if any. It is not listed.
	Self fsx.ID
	// Sink is given warnings, failures and progress.
	Sink event.Sink
}

// run is what the workers share.
type run struct {
	opts    Options
	log     *event.Log
	earlier manifest.Earlier
	lines   manifest.Sorted
}

// descriptorsPerJob is a directory, a file, and two to open those with.
const descriptorsPerJob = 4

// Take hashes the selected regular files. Those that fail are reported and counted,
// and then no manifest is saved. The error is the context's, or a refusal.
func Take(ctx context.Context, opts Options) (*manifest.Sorted, event.Summary, error) {
	r := &run{opts: opts, log: event.NewLog(ctx, opts.Sink)}
	err := r.take(ctx)
	return &r.lines, r.log.Close(), err
}

func (r *run) take(ctx context.Context) error {
	if r.opts.Output == "" {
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
	walker, err := walk.New[struct{}](r.opts.Tree.SrcDir, r.opts.Select)
	if err != nil {
		return err
	}
	defer walker.Close()
	var workers sync.WaitGroup
	for range fsx.FitJobs(r.opts.Jobs, descriptorsPerJob) {
		workers.Go(func() {
			w := newWorker(ctx, r)
			defer w.reader.Close()
			walker.Run(ctx, w)
		})
	}
	workers.Wait()
	if s := r.summary(); s.Files+s.Failed == 0 && ctx.Err() == nil {
		r.log.Warn(problem.At(problem.SourceEmpty, r.opts.Tree.SrcDir))
	}
	return ctx.Err()
}

func (r *run) summary() (now event.Summary) {
	r.log.Count(func(s *event.Summary) { now = *s })
	return now
}

func (r *run) fail(op, path string, err error) {
	r.log.Fail(problem.Entry(op, r.opts.Tree.Src(path), err))
}
