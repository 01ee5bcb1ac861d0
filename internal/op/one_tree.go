package op

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/inventory"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// openTree resolves the operand of an operation that has no destination.
// It returns what pin does.
func openTree(req *request.Request, env *Env) (root string, release func(), err error) {
	if env.Pair.SrcDir, env.Pair.SrcName, err = operand.Source(string(req.Source().Path)); err == nil {
		env.Select, err = env.Pair.Narrow(env.Select)
	}
	if err != nil {
		return "", nil, err
	}
	warnOfSubvolumes(env, env.Pair.SrcDir)
	return pin(env.Within, env.Pair.SrcDir)
}

// pin returns the path by which a directory is to be opened. For a confined run, that leads to the one that was checked.
func pin(within, dir string) (path string, release func(), err error) {
	if within == "" {
		return dir, func() {}, nil
	}
	fd, err := fsx.OpenRoot(dir)
	if err != nil {
		return "", nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	if err := preflight.CheckOpen(within, fd, dir); err != nil {
		fsx.Close(fd)
		return "", nil, err
	}
	return fsx.ProcPath(fd), func() { fsx.Close(fd) }, nil
}

// warnOfSubvolumes names each directory that the walk leaves out although nothing is mounted on it, since few users expect that.
func warnOfSubvolumes(env *Env, root string) {
	if !env.Select.OneFileSystem {
		return
	}
	env.Select.Opened = func(dir *walk.Dir) {
		if dir.Coverage != walk.MountPoint {
			return
		}
		if mounted, err := fsx.FD(dir.FD).IsMountPoint(); err == nil && !mounted {
			env.warn(text.Quote(fsx.Under(root, dir.Path)) + " is a subvolume or lies on another filesystem, so -x leaves out what it holds")
		}
	}
}

func (env *Env) warn(sentence string) { env.Sink.Warn(&problem.Problem{Sentence: sentence}) }

// countAhead gives the meter, if there is one, the totals of an operation's only tree.
func countAhead(ctx context.Context, env *Env, root string) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	if env.Sink.Meter != nil {
		go job.CountAhead(ctx, env.Sink.Meter, root, env.Select)
	}
	return stop
}

func hash(ctx context.Context, req *request.Request, env *Env) (result Result, err error) {
	root, release, err := openTree(req, env)
	if err != nil {
		return result, err
	}
	defer release()
	defer countAhead(ctx, env, root)()
	opts := inventory.Options{Root: root, Self: env.Self}
	if enclosed := env.Enclosed; enclosed != nil {
		opts.Replaces, opts.Earlier, opts.Stat = enclosed.Name, enclosed.Text, enclosed.Stat
	}
	result.Lines, result.Summary, err = inventory.Take(ctx, req, &env.Env, opts)
	return result, err
}

func scan(ctx context.Context, req *request.Request, env *Env) (result Result, err error) {
	root, release, err := openTree(req, env)
	if err != nil {
		return result, err
	}
	defer release()
	var mu sync.Mutex
	err = walk.Each(ctx, root, env.Select, fsx.FitJobs(req.Copy.Jobs, 2), func(path string, st *unix.Stat_t, err error) {
		mu.Lock()
		defer mu.Unlock()
		switch failure, failed := errors.AsType[*fs.PathError](err); {
		case errors.Is(err, fs.ErrNotExist):
		case failed:
			result.Summary.Failed++
			env.Sink.Failure(problem.Entry(failure.Op, env.Pair.Src(path), failure.Err))
		case fsx.IsRegular(st):
			result.Summary.Files++
			result.Summary.Bytes += st.Size
			env.Sink.Meter.Pass(1, st.Size)
		case fsx.IsDir(st):
			result.Dirs++
		case fsx.IsSymlink(st):
			result.Symlinks++
		default:
			result.Specials++
		}
	})
	return result, err
}
