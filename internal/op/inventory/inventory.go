// Package inventory makes the manifest of a tree that exists already. It writes nothing else.
package inventory

import (
	"bytes"
	"cmp"
	"context"
	"io"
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
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// run is what the workers share.
type run struct {
	req     *request.Request
	env     *job.Env // its Pair has only a source, and its Select is narrowed to that
	root    string   // by which that is opened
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

// Options are what Take needs beside its request.
type Options struct {
	// Root is the path by which the tree's directory is opened.
	Root string
	// Self is the file to which the caller will write the lines, if any.
	Self fsx.ID
	// Replaces names that file if it is on another machine. Earlier is what it holds, and Stat describes that.
	Replaces string
	Earlier  []byte
	Stat     meta.Stat
}

// Take hashes the selected regular files. Those that fail are reported and counted, and then no
// manifest is saved, nor may the lines replace one. The error is the context's, or a refusal.
func Take(ctx context.Context, req *request.Request, env *job.Env, opts Options) (*manifest.Sorted, event.Summary, error) {
	r := &run{req: req, env: env, root: opts.Root, output: cmp.Or(string(req.Write.Manifest), opts.Replaces), self: opts.Self, log: event.NewLog(ctx, env.Sink)}
	var err error
	switch {
	case r.output == "":
		err = r.hashAll(ctx)
	case req.Write.Manifest == "":
		_, err = r.update(ctx, bytes.NewReader(opts.Earlier), opts.Stat, "/")
	default:
		err = r.updateFile(ctx)
	}
	return &r.lines, r.log.Close(), err
}

func (r *run) input() fsx.ID {
	st, _ := fsx.Path(r.env.Pair.Src(r.env.Pair.SrcName)).Describe()
	return st.ID
}

func (r *run) updateFile(ctx context.Context) error {
	output, err := OpenOutput(r.output, r.req, r.env.Within, r.input(), r.log.Warn)
	if err != nil {
		return err
	}
	defer output.Close()
	r.self = output.Stat.ID
	place, _ := operand.Real(r.output) // it has been opened
	complete, err := r.update(ctx, output.Earlier, output.Stat, place)
	if complete {
		if err := output.Save(&r.lines); err != nil {
			r.log.Fail(err)
		}
	}
	return err
}

// update makes the lines that replace an earlier manifest, if st describes one. Whoever can reach the real path place may read them.
func (r *run) update(ctx context.Context, earlier io.ReaderAt, st meta.Stat, place string) (complete bool, err error) {
	tree, err := operand.Real(r.env.Pair.SrcDir)
	switch {
	case err != nil:
		return false, err
	case !st.IsFile():
	case r.self == r.input():
		return false, problem.At(problem.OutputIsInput, r.output)
	default:
		if err := r.earlier.Read(earlier, st, tree); err != nil {
			return false, problem.Entry("read manifest", r.output, err)
		}
	}
	if err := r.hashAll(ctx); err != nil {
		return false, err
	}
	r.lines.ShowOnlyTo(operand.WhoReaches(tree, place))
	return r.mayReplace(), nil
}

func (r *run) hashAll(ctx context.Context) error {
	walker, err := walk.New[meta.Audience](r.root, r.env.Select)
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
